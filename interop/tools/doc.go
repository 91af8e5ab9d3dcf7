// Package tools loads the emulator with other people's SQL tools, unmodified:
// Go libraries over the driver, and PostgreSQL clients through crmpg. Run it
// with interop/run, which installs them.
package tools
