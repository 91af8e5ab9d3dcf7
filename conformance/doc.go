// Package conformance holds only tests: one suite that every CRM must pass
// through database/sql, by each of its bulk methods, and the end-to-end tests
// of what is particular to one CRM. See docs/testing.md.
package conformance
