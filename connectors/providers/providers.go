// Package providers lists the CRMs, and makes the connector of each.
package providers

import (
	"fmt"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/dynamics"
	"github.com/crmbulk/crmbulk/connectors/hubspot"
	"github.com/crmbulk/crmbulk/connectors/salesforce"
	"github.com/crmbulk/crmbulk/connectors/zoho"
)

// Provider is one value of the Provider setting.
type Provider struct {
	Name string
	// New checks the settings and returns a connector. It makes no request.
	New func(connectors.Config) (connectors.Connector, error)
}

var all = []Provider{
	{"Dynamics365", dynamics.New},
	{"DynamicsCRM", dynamics.NewOnPremises},
	{"Salesforce", salesforce.New},
	{"Zoho", zoho.New},
	{"HubSpot", hubspot.New},
}

// Names lists the providers' names.
func Names() []string {
	names := make([]string, len(all))
	for i, p := range all {
		names[i] = p.Name
	}
	return names
}

// Find returns the provider of that name, ignoring case and spaces.
func Find(name string) (Provider, error) {
	for _, p := range all {
		if strings.EqualFold(p.Name, strings.ReplaceAll(name, " ", "")) {
			return p, nil
		}
	}
	return Provider{}, fmt.Errorf("unknown Provider %q; use one of %s", name, strings.Join(Names(), ", "))
}

// New makes the connector of the named provider.
func New(name string, cfg connectors.Config) (connectors.Connector, error) {
	p, err := Find(name)
	if err != nil {
		return nil, err
	}
	return p.New(cfg)
}
