// Package reliability holds the tests of the promise that no row is lost and
// none is doubled. They drive the driver through database/sql, against every
// emulator, under a fake clock.
package reliability
