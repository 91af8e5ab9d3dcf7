// Package dynamics emulates the Dataverse Web API: Dynamics 365 online, with Entra, and
// Dynamics CRM 9.1 on-premises, with AD FS and NTLM.
//
// Where Microsoft's documentation leaves a behaviour open, it takes the reading that is harder on
// a client.
package dynamics

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	namespace = "Microsoft.Dynamics.CRM"
	orgName   = "contoso" // the first path segment on-premises

	tenantID       = "7e4a47d0-5c1b-4f6e-9a53-0e3f1c2d8b11"
	userID         = "00000000-0001-f011-8a00-6045bd000001"
	teamID         = "00000000-0002-f011-8a00-6045bd000001"
	currencyID     = "00000000-0003-f011-8a00-6045bd000001"
	businessUnitID = "00000000-0004-f011-8a00-6045bd000001"
)

var (
	// Online is Dynamics 365.
	Online = provider("dynamics365", true)
	// OnPremises is Dynamics CRM 9.1: $batch is its only bulk path, and it has no limits and no hint.
	OnPremises = provider("dynamicscrm", false)
)

func provider(name string, online bool) core.Provider {
	return core.Provider{
		Name: name, Slowdown: 0.15, SettleTime: 5 * time.Minute,
		Tables:   func() []core.Table { return tables(online) },
		Complete: complete,
		Open:     func(org *core.Org) (core.Service, error) { return open(org, online) },
	}
}

type service struct {
	org    *core.Org
	online bool
	logins logins
	ntlm   ntlm

	servers []*webServer // none on-premises
	turn    atomic.Uint64

	navigations sync.Map // *core.Table to []navigation
}

func open(org *core.Org, online bool) (core.Service, error) {
	s := &service{org: org, online: online}
	s.logins.audiences, s.logins.refreshTokens = map[string]string{}, map[string]bool{core.RefreshToken: true}
	s.ntlm.challenges, s.ntlm.connections = map[[8]byte]string{}, map[string]bool{}
	if online {
		for range org.WebServers {
			s.servers = append(s.servers, newWebServer(org))
		}
	}
	return s, org.Store.Do(func(tx *core.Tx) error {
		for name, r := range map[string]core.Record{
			"systemuser":          {"systemuserid": userID, "firstname": "Data", "lastname": "Loader", "domainname": core.User, "internalemailaddress": core.User},
			"team":                {"teamid": teamID, "name": orgName},
			"transactioncurrency": {"transactioncurrencyid": currencyID, "currencyname": "US Dollar", "isocurrencycode": "USD", "currencysymbol": "$", "exchangerate": "1"},
		} {
			if t := org.Store.Table(name); tx.Get(t, r[t.IDColumn]) == nil {
				if err := s.Seed(tx, t, r); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (s *service) DSN(base string) string {
	if s.online {
		return fmt.Sprintf("Provider=Dynamics365;Url=%s;Token Url=%[1]s/%s/oauth2/v2.0/token;Client Id=%s;Client Secret=%s",
			base, tenantID, core.ClientID, core.ClientSecret)
	}
	return fmt.Sprintf("Provider=DynamicsCRM;Url=%s/%s;Token Url=%[1]s/adfs/oauth2/token;Client Id=%[3]s;User=%s;Password=%s",
		base, orgName, core.ClientID, core.User, core.Password)
}

func (s *service) Seed(tx *core.Tx, t *core.Table, r core.Record) error {
	if id, given := r[t.IDColumn]; given {
		if canonical, ok := parseGUID(id); !ok || canonical != id {
			return fmt.Errorf("%s %q is not a GUID in lower case", t.IDColumn, id)
		}
	}
	s.initialise(tx, t, r, userID)
	derive(tx, t, r)
	if clash := tx.Insert(t, r); clash != nil {
		return clash
	}
	return nil
}
