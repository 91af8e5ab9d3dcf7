package zoho

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// Users are no module, and have a call of their own. The table lets rows name
// their owners by e-mail address.
const (
	usersTable    = "users"
	usersPageSize = 200
)

func describeUsers() *connectors.Table {
	t := &connectors.Table{Name: usersTable, Label: "Users", ID: idColumn(), Unwritable: "users are managed in Zoho CRM's setup"}
	t.Columns = []*connectors.Column{t.ID}
	for _, c := range [][2]string{{"email", "Email"}, {"full_name", "Full Name"}, {"first_name", "First Name"}, {"last_name", "Last Name"}, {"status", "Status"}} {
		t.Columns = append(t.Columns, &connectors.Column{Name: c[0], Label: c[1], Wire: "text"})
	}
	t.Keys = []*connectors.Key{{Columns: []*connectors.Column{t.Column("email")}, Declared: true}}
	return t
}

// readUsers reads the page whose number is in the cursor.
func (c *Connector) readUsers(ctx context.Context, q *connectors.Query, cursor string) (connectors.Page, error) {
	number, _ := strconv.Atoi(cursor)
	number = max(number, 1)
	path := fmt.Sprintf("%s/users?type=AllUsers&per_page=%d&page=%d", c.api, usersPageSize, number)
	records, more, err := c.list(ctx, httpapi.Request{Method: http.MethodGet, URL: path}, q.Columns)
	page := connectors.Page{Records: records}
	if more {
		page.Next = strconv.Itoa(number + 1)
	}
	return page, err
}
