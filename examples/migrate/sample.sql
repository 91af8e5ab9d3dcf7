CREATE TABLE companies (id INTEGER PRIMARY KEY, code TEXT UNIQUE, name TEXT);
CREATE TABLE people (id INTEGER PRIMARY KEY, company_id INTEGER REFERENCES companies, first_name TEXT, last_name TEXT, email TEXT);

INSERT INTO companies VALUES (1, '044', 'O''Neil & Sons '), (2, 'MUL', 'Müller GmbH'), (3, 'NW', 'Northwind');
INSERT INTO people VALUES
  (1, 1, 'Sample', 'One', 'One@example.com'),
  (2, 1, 'Sample', 'Two', 'two@example.com'),
  (3, 2, NULL, 'Three', 'three@example.com'),
  (4, NULL, 'Sample', 'Four', NULL);
