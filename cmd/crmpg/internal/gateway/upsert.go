package gateway

import (
	"context"
	"fmt"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgsql"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver"
)

// upsertSetting lists the keys by which plain inserts become upserts.
const upsertSetting = "crmbulk.upsert"

// upsertKeys reads a value of upsertSetting. It checks each name, because a
// misspelt table would leave inserts as they are.
func upsertKeys(ctx context.Context, client *driver.Client, text string) (map[string][]string, error) {
	list, err := pgsql.ParseKeys(text)
	if err != nil {
		return nil, fmt.Errorf("%s must read like account(accountnumber): %w", upsertSetting, err)
	}
	keys := map[string][]string{}
	for _, key := range list {
		for _, name := range key.Columns {
			table, _, err := client.Column(ctx, key.Table, name)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", upsertSetting, err)
			}
			keys[table.Name] = key.Columns
		}
	}
	return keys, nil
}

func (c *conn) setUpsert(text string) error {
	keys, err := upsertKeys(c.context(), c.server.client, text)
	if err != nil {
		return err
	}
	s := &c.settings
	if text != s.values[upsertSetting] {
		s.upsertVersion++
	}
	s.values[upsertSetting], s.upserts = text, keys
	return nil
}

// applyUpsert tells the session the key, if any, of a table under the name that
// a statement gives it.
func (c *conn) applyUpsert(name string) error {
	if c.settings.upsertVersion == 0 {
		return nil
	}
	table, err := c.server.client.Describe(c.context(), name)
	if err == nil {
		c.session.UpsertBy(name, c.settings.upserts[table.Name]...)
	} else if connectors.AsFault(err).Kind != connectors.NotFound {
		return err
	}
	return nil
}
