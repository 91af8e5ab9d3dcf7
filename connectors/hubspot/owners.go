package hubspot

import (
	"context"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// ownersTable holds the users who may own records. It has an API of its own.
const ownersTable = "owners"

// describeOwners gives each column its name in the API, which replies match by case.
func describeOwners() *connectors.Table {
	id := idColumn("id", "Owner ID")
	email := &connectors.Column{Name: emailProperty, Label: "Email", Normalize: normalEmail}
	return &connectors.Table{
		Name: ownersTable, Label: "Owners", ID: id,
		Columns: []*connectors.Column{
			id, email,
			{Name: "firstName", Label: "First name"},
			{Name: "lastName", Label: "Last name"},
			{Name: "userId", Label: "User ID", Type: connectors.Integer},
			{Name: "createdAt", Label: "Created", Type: connectors.DateTime, Scale: 3},
			{Name: "updatedAt", Label: "Updated", Type: connectors.DateTime, Scale: 3},
		},
		Keys:       []*connectors.Key{{Columns: []*connectors.Column{email}, Declared: true, Unique: true}},
		Unwritable: "owners are the account's users; manage them in HubSpot's settings",
	}
}

func (c *connector) listOwners(ctx context.Context, cursor string) ([]record, string, error) {
	path := "/crm/owners/" + c.version + "?limit=100"
	if cursor != "" {
		path += "&after=" + httpapi.Escape(cursor)
	}
	owners, err := list[values](ctx, c, httpapi.Request{URL: path})
	records := make([]record, len(owners.Results))
	for i, o := range owners.Results {
		records[i] = record{ID: o["id"], Properties: o}
	}
	return records, owners.Paging.after(), err
}
