package salesforce

import (
	"cmp"
	"context"
	"net/url"

	"github.com/crmbulk/crmbulk/connectors"
)

// Org implements connectors.Connector. An org that will not tell this user its id
// goes by its host, since a load needs neither of the calls that ask for it.
func (c *Connector) Org(ctx context.Context) (connectors.Org, error) {
	id, err := c.orgID(ctx)
	if err == nil && id == "" {
		// An address that is no org refuses those calls too.
		_, err = c.Tables(ctx)
	}
	if err != nil {
		return connectors.Org{}, err
	}
	host, err := c.client.BaseURL(ctx)
	if err != nil {
		return connectors.Org{}, err
	}
	if u, err := url.Parse(host); err == nil {
		host = u.Host
	}
	return connectors.Org{ID: cmp.Or(id, host), Name: host}, nil
}

// orgID is empty if the org does not tell it.
func (c *Connector) orgID(ctx context.Context) (string, error) {
	var answer struct {
		Records []struct {
			ID string `json:"Id"`
		} `json:"records"`
		ID string `json:"organization_id"`
	}
	switch err := c.get(ctx, c.queryURL("SELECT Id FROM Organization"), &answer); {
	case len(answer.Records) > 0:
		answer.ID = answer.Records[0].ID
	case err != nil && !hasKind(err, connectors.NotFound) && !hasKind(err, connectors.Invalid):
		return "", err
	default:
		// Users who may not view the setup cannot see that object.
		if err := c.get(ctx, "/services/oauth2/userinfo", &answer); err != nil && !refusedForGood(err) {
			return "", err
		}
	}
	id, _ := normalizeID(answer.ID)
	return id, nil
}
