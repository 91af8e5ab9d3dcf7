package benchmark

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"
)

// bare is the least that gets rows from database/sql into HubSpot by net/http.
// It checks and escapes nothing, keeps no row, and discards the replies, so no
// driver on those two packages can take less CPU time by much.
type bare struct {
	driver.Stmt // for the methods that are never called

	url       string
	names     []string
	transport *http.Transport

	body       []byte
	rows       int
	full, free chan []byte
	senders    errgroup.Group
}

const bareBatch, bareSenders = 100, 10

func openBare(c *client) *sql.DB {
	b := &bare{url: c.Bare + "/crm/v3/objects/" + c.Table + "/batch/create", full: make(chan []byte, 2*bareSenders), free: make(chan []byte, 2*bareSenders)}
	b.transport = &http.Transport{MaxIdleConnsPerHost: bareSenders, WriteBufferSize: 128 << 10, ReadBufferSize: 32 << 10}
	for _, name := range c.Columns {
		b.names = append(b.names, `"`+name+`":"`)
	}
	for range cap(b.free) {
		b.free <- nil
	}
	for range bareSenders {
		b.senders.Go(func() (err error) {
			for body := range b.full {
				err = errors.Join(err, b.send(body))
				b.free <- body[:0]
			}
			return err
		})
	}
	return sql.OpenDB(b)
}

func (b *bare) send(body []byte) error {
	req, err := http.NewRequestWithContext(context.Background(), http.MethodPost, b.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Authorization": {"Bearer emulator"}, "Content-Type": {"application/json"}}
	reply, err := b.transport.RoundTrip(req)
	if err != nil {
		return err
	}
	if _, err = io.Copy(io.Discard, reply.Body); reply.StatusCode != http.StatusCreated {
		err = errors.New(reply.Status)
	}
	return errors.Join(err, reply.Body.Close())
}

func (b *bare) ExecContext(_ context.Context, args []driver.NamedValue) (driver.Result, error) {
	body := b.body
	if b.rows%bareBatch == 0 {
		body = append(<-b.free, `{"inputs":[`...)
	}
	body = append(strconv.AppendInt(append(body, `{"objectWriteTraceId":"`...), int64(b.rows%bareBatch), 10), `","properties":{`...)
	for i := range args {
		switch body = append(body, b.names[i]...); v := args[i].Value.(type) {
		case string:
			body = append(body, v...)
		case int64:
			body = strconv.AppendInt(body, v, 10)
		}
		body = append(body, '"', ',')
	}
	b.body = append(body[:len(body)-1], "}},"...)
	if b.rows++; b.rows%bareBatch == 0 {
		b.full <- append(b.body[:len(b.body)-1], "]}"...)
	}
	return driver.RowsAffected(1), nil
}

func (b *bare) Commit() error {
	close(b.full)
	return b.senders.Wait()
}

func (b *bare) Connect(context.Context) (driver.Conn, error) { return b, nil }
func (b *bare) Prepare(string) (driver.Stmt, error)          { return b, nil }
func (b *bare) Begin() (driver.Tx, error)                    { return b, nil }
func (*bare) Driver() driver.Driver                          { return nil }
func (*bare) CheckNamedValue(*driver.NamedValue) error       { return nil }
func (*bare) NumInput() int                                  { return -1 }
func (*bare) Rollback() error                                { return nil }
func (*bare) Close() error                                   { return nil }

func TestTableOfTheFloor(t *testing.T) {
	needsFlag(t)
	const rows, runs = 300_000, 5
	var ours, floor, ratios []float64
	for i := range runs {
		ours = append(ours, trial{service: hubspot, rows: rows, way: "prepared"}.run(t).rate(rows))
		floor = append(floor, trial{service: hubspot, rows: rows, way: "prepared", bare: true}.run(t).rate(rows))
		ratios = append(ratios, ours[i]/floor[i])
	}
	printHeader("The floor", "HubSpot, rows per CPU-second", "Least", "Median", "Most")
	spread := func(title, format string, figures []float64) {
		slices.Sort(figures)
		printRow(title, fmt.Sprintf(format, figures[0]), fmt.Sprintf(format, figures[runs/2]), fmt.Sprintf(format, figures[runs-1]))
	}
	spread("crmbulk", "%.0f", ours)
	spread("A bare client", "%.0f", floor)
	spread("crmbulk over the bare client that ran next", "%.2fx", ratios)
}
