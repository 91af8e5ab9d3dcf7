--
-- PostgreSQL database dump
--

\restrict RtG7rK5e3yDbZwxQpto0aGFHzLOowZH6wOjHe3lSObfddkyTeFYhN00aMQeD5Jb

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Data for Name: account; Type: TABLE DATA; Schema: public; Owner: postgres
--

INSERT INTO public.account (new_externalid, name, description, revenue, lastonholdtime, address1_county, numberofemployees, donotemail) VALUES ('A1', 'O''Hara & Söhne 株式会社', 'C:\new\table; -- no comment
second line', 1234567.80, '2026-03-01 07:30:00+00', 'Kent', 1, true);
INSERT INTO public.account (new_externalid, name, description, revenue, lastonholdtime, address1_county, numberofemployees, donotemail) VALUES ('A3', '044', '/* kept */ `x` $$', NULL, NULL, NULL, 3, NULL);
INSERT INTO public.account (new_externalid, name, description, revenue, lastonholdtime, address1_county, numberofemployees, donotemail) VALUES ('A2', 'Too wide', NULL, 0.50, NULL, 'xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx', 2, false);


--
-- Data for Name: contact; Type: TABLE DATA; Schema: public; Owner: postgres
--

INSERT INTO public.contact (lastname, birthdate, "account:parentcustomerid.new_externalid") VALUES ('Lovelace', '1915-12-10', 'A1');


--
-- Name: account_numberofemployees_seq; Type: SEQUENCE SET; Schema: public; Owner: postgres
--

SELECT pg_catalog.setval('public.account_numberofemployees_seq', 3, true);


--
-- PostgreSQL database dump complete
--

\unrestrict RtG7rK5e3yDbZwxQpto0aGFHzLOowZH6wOjHe3lSObfddkyTeFYhN00aMQeD5Jb

