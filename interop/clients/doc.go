// Package clients holds tests that drive the emulators with other people's clients, so that an
// emulator and our own connector cannot simply agree on one mistake. Run them with ../run.
package clients
