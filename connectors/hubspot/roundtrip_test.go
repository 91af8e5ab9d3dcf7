package hubspot_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	c "github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/hubspot"
)

// portal is a connector logged in to the emulator by OAuth.
type portal struct {
	session
	emu *emulator.Emulator
}

func inPortal(t *testing.T, table string, test func(*testing.T, *portal)) {
	synctest.Test(t, func(t *testing.T) {
		emu, err := emulator.New(emulator.Config{Provider: "hubspot"})
		require.NoError(t, err)
		defer func() { require.NoError(t, emu.Close()) }()
		connector, err := hubspot.New(c.Config{
			URL: emu.URL(), Transport: emu.Transport(), ClientID: emulator.ClientID, ClientSecret: emulator.ClientSecret, RefreshToken: emulator.RefreshToken,
		})
		require.NoError(t, err)
		defer connector.Close()
		p := &portal{session{t: t, Connector: connector}, emu}
		p.use(table)
		test(t, p)
	})
}

func (p *portal) seed(table string, records ...emulator.Record) []string {
	ids, err := p.emu.Seed(table, records...)
	require.NoError(p.t, err)
	return ids
}

func (p *portal) insert(pairs ...string) string {
	p.t.Helper()
	result := p.send(c.Insert, "", p.row("", pairs...))[0]
	require.Nil(p.t, result.Fault)
	return result.ID
}

func (p *portal) stored(id, column string) string {
	p.t.Helper()
	records := p.readAll(p.query(column, p.cond("id", c.In, c.Value(id))))
	require.Len(p.t, records, 1)
	return string(records[0].Values[0])
}

func TestEachTypeThereAndBack(t *testing.T) {
	inPortal(t, "contacts", func(t *testing.T, p *portal) {
		choices := []emulator.Choice{{Value: "Red", Label: "R"}, {Value: "blue", Label: "B"}}
		columns := map[string]emulator.Column{
			"044 \"é😀\"\n": {Name: "a_text", Type: emulator.Text}, "-115056052.25": {Name: "a_number", Type: emulator.Decimal, Scale: 2},
			"false": {Name: "a_bool", Type: emulator.Boolean}, "1961-04-12": {Name: "a_date", Type: emulator.Date},
			"2031-04-09T14:05:00Z": {Name: "a_time", Type: emulator.DateTime},
			"Red":                  {Name: "a_choice", Type: emulator.Picklist, Choices: choices}, "Red;blue": {Name: "a_list", Type: emulator.MultiPicklist, Choices: choices},
		}
		table := emulator.Table{Name: "cars"}
		for _, column := range columns {
			table.Columns = append(table.Columns, column)
		}
		require.NoError(t, p.emu.AddTable(table))
		p.use("Cars")
		for value, column := range columns {
			id := p.insert(column.Name + "=" + value)
			assert.Equal(t, value, p.stored(id, column.Name))
			time.Sleep(p.Service().IndexLag)
			found := p.readAll(p.query("id", p.cond(column.Name, c.In, c.Value(value), c.Value(value))))
			assert.Contains(t, found, c.Record{ID: id, Values: []c.Value{c.Value(id)}}, column.Name)
			assert.Equal(t, []string{id}, brief(p.send(c.Update, "", p.row(id, column.Name+"="))))
			assert.Empty(t, p.stored(id, column.Name))
		}
	})
}

func TestEveryTableCanBeRead(t *testing.T) {
	inPortal(t, "contacts", func(t *testing.T, p *portal) {
		tables, err := p.Tables(t.Context())
		require.NoError(t, err)
		for _, table := range p.emu.Tables() {
			p.use(table.Name)
			assert.Contains(t, tables, c.TableName{Name: p.table.Name, Label: p.table.Label})
			if p.table.Unwritable == "" {
				p.seed(table.Name, emulator.Record{})
				assert.NotEmpty(t, p.table.Stamps)
			}
			assert.Len(t, p.readAll(&c.Query{Table: p.table, Columns: p.table.Columns}), p.emu.Count(table.Name), table.Name)
		}
	})
}

func TestShuffledResultsLandOnTheirRows(t *testing.T) {
	inPortal(t, "contacts", func(t *testing.T, p *portal) {
		var rows []c.Row
		for i := range 100 {
			rows = append(rows, p.row("", fmt.Sprint("lastname=", i)))
		}
		rows[1] = p.row("", "email=bo@")
		p.emu.ExpireTokens()
		for i, id := range brief(p.send(c.Insert, "", rows...)) {
			if i == 1 {
				assert.Equal(t, "INVALID_EMAIL", id)
				continue
			}
			assert.Equal(t, fmt.Sprint(i), p.stored(id, "lastname"))
		}
	})
}

func TestOneClashInAnUpsertOfAHundred(t *testing.T) {
	inPortal(t, "contacts", func(t *testing.T, p *portal) {
		p.insert("email=taken@example.com")
		// The executor's part: halve what sinks.
		var send func(from, to int) []c.Result
		send = func(from, to int) []c.Result {
			var rows []c.Row
			for i := from; i < to; i++ {
				email := fmt.Sprintf("email=%d@example.com", i)
				if i == 41 {
					email = "email=Taken@example.com"
				}
				rows = append(rows, p.row(fmt.Sprint("K", i), email))
			}
			results, err := p.Send(t.Context(), p.request(c.Upsert, "external_id", rows...))
			if err != nil {
				require.Equal(t, c.Sunk, c.AsFault(err).Kind)
				return append(send(from, (from+to)/2), send((from+to)/2, to)...)
			}
			return results
		}
		for i, r := range send(0, 100) {
			assert.Equal(t, i != 41, r.Created, i)
			assert.Equal(t, i == 41, r.Fault != nil && r.Fault.Kind == c.Duplicate, i)
		}
		assert.Equal(t, 100, p.emu.Count("contacts"))
	})
}

func TestUpdateAndDeleteByKey(t *testing.T) {
	inPortal(t, "contacts", func(t *testing.T, p *portal) {
		id := p.seed("contacts", emulator.Record{"email": "bo@example.com", "hs_additional_emails": "old@example.com", "external_id": "Key1"})[0]
		for _, email := range []c.Value{"BO@example.com", "old@example.com"} {
			found := p.readAll(p.query("email", p.cond("email", c.In, email, "nobody@example.com")))
			assert.Equal(t, []c.Record{{ID: id, Values: []c.Value{"bo@example.com"}, AlsoKnownAs: []c.Value{"old@example.com"}}}, found)
		}
		assert.Len(t, p.readAll(p.query("id", p.cond("email", c.In, "bo@example.com", "old@example.com"))), 1)
		assert.Len(t, p.readAll(p.query("id", p.cond("external_id", c.In, "kEY1", "key1"))), 1, "text compares without case")
		assert.Equal(t, []string{id}, brief(p.send(c.Upsert, "email", p.row("old@example.com", "lastname=L"))))
		assert.Equal(t, "bo@example.com", p.stored(id, "email"))

		assert.Equal(t, []string{"OBJECT_NOT_FOUND", id}, brief(p.send(c.Update, "external_id", p.row("none", "firstname=X"), p.row("Key1", "external_id=Key2"))))
		assert.Equal(t, []string{id, "OBJECT_NOT_FOUND", "OBJECT_NOT_FOUND"}, brief(p.send(c.Update, "external_id", p.row("Key2"), p.row("Key1"), p.row("none", "firstname=X"))))
		assert.Equal(t, []string{id}, brief(p.send(c.Delete, "", p.row(id))))
		assert.Zero(t, p.emu.Count("contacts"))
	})
}

func TestLifecycleStageMovesEitherWay(t *testing.T) {
	inPortal(t, "contacts", func(t *testing.T, p *portal) {
		id := p.insert("lifecyclestage=subscriber")
		for _, move := range []struct {
			stage  string
			writes int
		}{{"subscriber", 0}, {"customer", 1}, {"lead", 2}} {
			p.emu.ResetCounters()
			assert.Equal(t, []string{id, "OBJECT_NOT_FOUND"}, brief(p.step(p.row(id, "lifecyclestage="+move.stage), p.row("1", "lifecyclestage=lead"))))
			assert.Equal(t, move.stage, p.stored(id, "lifecyclestage"))
			assert.Len(t, p.emu.WriteSizes(), move.writes)
		}
	})
}

func TestLinksAreSetReplacedAndCleared(t *testing.T) {
	for table, link := range map[string]string{"contacts": "associated_company", "companies": "parent_company", "deals": "contact", "tickets": "company"} {
		inPortal(t, table, func(t *testing.T, p *portal) {
			parents := p.seed(p.column(link).Targets[0].Table, emulator.Record{}, emulator.Record{})
			pairs := []string{link + "=" + parents[0]}
			for _, column := range p.table.Columns {
				if column.Required && column.Options != nil {
					pairs = append(pairs, column.Name+"="+column.Options[0].Value)
				} else if column.Required || column.Name == "name" {
					pairs = append(pairs, column.Name+"=x")
				}
			}
			id := p.insert(pairs...)
			assert.Equal(t, parents[0], p.stored(id, link))
			assert.Equal(t, []string{c.CodeNoParent}, brief(p.step(p.row(id, link+"=1"))))
			assert.Equal(t, parents[0], p.stored(id, link), "a wrong parent leaves the old link")
			for _, parent := range []string{parents[1], parents[1], "", parents[0], ""} {
				assert.Equal(t, []string{id}, brief(p.step(p.row(id, link+"="+parent))))
				assert.Equal(t, parent, p.stored(id, link))
			}
			assert.Equal(t, c.Invalid, p.step(p.row(id, link+"=1"))[0].Fault.Kind)
			pairs[0] = link + "=1"
			assert.Equal(t, c.Invalid, p.send(c.Insert, "", p.row("", pairs...))[0].Fault.Kind)
		})
	}
}

func TestLinksOfACustomObject(t *testing.T) {
	inPortal(t, "contacts", func(t *testing.T, p *portal) {
		require.NoError(t, p.emu.AddTable(emulator.Table{Name: "cars", Columns: []emulator.Column{{Name: "model", Type: emulator.Text}}}))
		p.use("p_cars")
		people := p.seed("contacts", emulator.Record{}, emulator.Record{})
		id := p.insert("model=T", "contact="+people[0])
		assert.Equal(t, people[0], p.stored(id, "contact"))
		assert.Equal(t, []string{id}, brief(p.step(p.row(id, "contact="+people[1]))))
		assert.Equal(t, people[1], p.stored(id, "contact"))
	})
}

func TestOwnerByEmail(t *testing.T) {
	inPortal(t, "owners", func(t *testing.T, p *portal) {
		owners := p.readAll(p.query("email"))
		require.NotEmpty(t, owners)
		assert.Contains(t, owners[0].Values[0], "@")
		p.use("contacts")
		assert.Equal(t, owners[0].ID, p.stored(p.insert("owner="+owners[0].ID), "hubspot_owner_id"))
	})
}

func TestSearchReadsPastTenThousand(t *testing.T) {
	inPortal(t, "companies", func(t *testing.T, p *portal) {
		records := make([]emulator.Record, 10_250)
		for i := range records {
			records[i] = emulator.Record{"name": "Acme"}
		}
		records[7]["name"] = "Other"
		p.seed("companies", records...)
		time.Sleep(p.Service().IndexLag)
		since := c.Value(time.Now().UTC().Add(-time.Hour).Format(time.RFC3339))
		found := p.readAll(p.query("id", p.cond("name", c.In, "ACME"), p.cond(p.table.Stamps[0].Name, c.GreaterOrEqual, since)))
		ids := map[string]bool{}
		for _, r := range found {
			ids[r.ID] = true
		}
		assert.Equal(t, len(records)-1, len(found))
		assert.Equal(t, len(found), len(ids))
	})
}
