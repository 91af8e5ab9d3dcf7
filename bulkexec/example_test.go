package bulkexec_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/dynamics"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A load without database/sql. The first row's parent comes later, the third
// has a bad value, and the last names a parent that does not exist.
func Example() {
	emu := must(emulator.New(emulator.Config{Provider: "dynamics365"}))
	defer emu.Close()
	url := must(emu.Listen("127.0.0.1:0"))

	ctx := context.Background()
	conn := must(dynamics.New(connectors.Config{URL: url, AccessToken: emulator.AccessToken, Timeout: time.Minute}))
	e := must(bulkexec.New(conn, bulkexec.DefaultOptions()))
	defer e.Close()
	plan := must(e.Prepare(ctx, bulkexec.Write{Table: "account", Op: connectors.Upsert, Params: []bulkexec.Param{
		{Column: "accountnumber", Role: bulkexec.Match},
		{Column: "revenue"},
		{Column: "parentaccountid", ParentColumn: "accountnumber"},
	}}))

	load := e.Begin(bulkexec.LoadOptions{})
	for _, row := range [][3]string{{"B", "10.50", "A"}, {"A", "99", ""}, {"C", "plenty", "A"}, {"D", "1", "Z"}} {
		inputs := []connectors.Input{connectors.TextInput(row[0]), connectors.TextInput(row[1]), connectors.TextInput(row[2])}
		if err := load.Add(ctx, plan, inputs, 0); err != nil {
			break // the load has stopped, and Finish says why
		}
	}
	counts, err := load.Finish(ctx)
	fmt.Println(counts, "leaves", emu.Count("account"), "records")
	if failed, ok := errors.AsType[*bulkexec.LoadError](err); ok {
		for _, o := range failed.Rows {
			fmt.Println(o.Row, o.Column, o.Code)
		}
	}
	// Output:
	// 2 written, 2 rejected leaves 2 records
	// 3 revenue BAD_VALUE
	// 4 parentaccountid NO_PARENT
}
