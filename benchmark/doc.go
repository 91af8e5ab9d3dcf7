// Package benchmark measures loads on the modelled emulator. It holds only
// tests and benchmarks; docs/performance.md has the commands and the figures.
//
// Loads run through database/sql under testing/synctest, whose clock moves only
// when everything waits. So hours take seconds, and the figures show how well
// the service is used, whatever the machine. The benchmarks of our own CPU and
// memory run in real time, against an emulator in another process.
package benchmark
