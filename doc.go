// Package crmbulk has no code of its own. Programs import package driver, which
// registers the database/sql driver "crmbulk".
package crmbulk
