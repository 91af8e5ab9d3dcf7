package httpapi

import (
	"fmt"
	"slices"

	"github.com/crmbulk/crmbulk/connectors"
)

// Refuse returns an error for the first setting that cfg sets and that only
// other services have. The service's own are named as in a connection string.
func Refuse(service string, cfg connectors.Config, own ...string) error {
	for _, s := range []struct {
		name string
		set  bool
	}{
		{"Tenant Id", cfg.TenantID != ""},
		{"Certificate", cfg.Certificate != ""},
		{"Private Key", cfg.PrivateKey != ""},
		{"User", cfg.User != ""},
		{"Password", cfg.Password != ""},
		{"Domain", cfg.Domain != ""},
		{"Region", cfg.Region != ""},
		{"Auth Type", cfg.AuthType != ""},
		{"Bypass Automation", cfg.BypassAutomation},
		{"Assignment Rules", cfg.AssignmentRules},
		{"Allow Duplicates", cfg.AllowDuplicates},
	} {
		if s.set && !slices.Contains(own, s.name) {
			return fmt.Errorf("%s does not apply to %s; remove it", s.name, service)
		}
	}
	return nil
}
