package emulator

import (
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/salesforce"
)

var providers = []core.Provider{
	salesforce.Provider,
}

// Providers lists the names that Config.Provider takes.
func Providers() []string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.Name
	}
	return names
}
