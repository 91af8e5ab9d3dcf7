package emulator

import (
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/dynamics"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/hubspot"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/salesforce"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/zoho"
)

var providers = []core.Provider{
	dynamics.Online,
	dynamics.OnPremises,
	salesforce.Provider,
	hubspot.Provider,
	zoho.Provider,
}

// Providers lists the names that Config.Provider takes.
func Providers() []string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.Name
	}
	return names
}
