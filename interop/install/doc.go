// Package install tests crmbulk as its users get it: from a git URL, into
// another module, with nothing read from the checkout.
package install
