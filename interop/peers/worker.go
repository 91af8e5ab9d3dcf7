package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/k-capehart/go-salesforce/v3"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/interop/internal/loopback"
)

// workerVariable makes this program run one Go client instead.
const workerVariable = "PEERS_WORKER"

// goClients put a task's rows in the shape that a caller would have them in,
// and return the work to time.
var goClients = map[string]func(task) func() error{"crmbulk": withCrmbulk, "go-salesforce": withGoSalesforce}

// serveAsWorker returns only if the process is not a worker.
func serveAsWorker() {
	prepare := goClients[os.Getenv(workerVariable)]
	if prepare == nil {
		return
	}
	if err := work(prepare); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func work(prepare func(task) func() error) error {
	loopback.GuardDefaultTransport()
	var t task
	if err := json.NewDecoder(os.Stdin).Decode(&t); err != nil {
		return err
	}
	load := prepare(t)
	began, before := time.Now(), cpuSeconds()
	if err := load(); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(spent{time.Since(began).Seconds(), cpuSeconds() - before})
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func withCrmbulk(t task) func() error {
	columns := slices.DeleteFunc(slices.Sorted(maps.Keys(t.Rows[0])), func(c string) bool { return c == t.ID })
	list, marks := strings.Join(columns, ", "), strings.TrimPrefix(strings.Repeat(", ?", len(columns)), ", ")
	text := map[string]string{
		"insert": fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", t.Table, list, marks),
		"upsert": fmt.Sprintf("UPSERT INTO %s (%s) KEY (%s) VALUES (%s)", t.Table, list, t.Key, marks),
		"update": fmt.Sprintf("UPDATE %s SET %s = ? WHERE %s = ?", t.Table, strings.Join(columns, " = ?, "), t.ID),
		"delete": fmt.Sprintf("DELETE FROM %s WHERE %s = ?", t.Table, t.ID),
	}[t.Op]
	if t.Rows[0][t.ID] != nil {
		columns = append(columns, t.ID)
	}
	rows := make([][]any, len(t.Rows))
	for i, row := range t.Rows {
		for _, c := range columns {
			rows[i] = append(rows[i], row[c])
		}
	}
	dsn := t.DSN
	return func() error {
		cfg, err := driver.ParseDSN(dsn)
		if err != nil {
			return err
		}
		cfg.Transport = http.DefaultTransport
		connector, err := driver.NewConnector(cfg)
		if err != nil {
			return err
		}
		db := sql.OpenDB(connector)
		defer db.Close()
		tx, err := db.Begin()
		if err != nil {
			return err
		}
		stmt, err := tx.Prepare(text)
		for i := 0; err == nil && i < len(rows); i++ {
			_, err = stmt.Exec(rows[i]...)
		}
		return errors.Join(err, tx.Commit())
	}
}

func withGoSalesforce(t task) func() error {
	return func() error {
		creds := salesforce.Creds{Domain: t.URL, ConsumerKey: emulator.ClientID, ConsumerSecret: emulator.ClientSecret}
		sf, err := salesforce.Init(creds, salesforce.WithRoundTripper(http.DefaultTransport))
		if err != nil {
			return err
		}
		// Its own waiting ends with the first job, so each job is polled here, at the library's pace.
		var jobs []string
		switch t.Op {
		case "insert":
			jobs, err = sf.InsertBulk(t.Table, t.Rows, t.Setting, false)
		case "upsert":
			jobs, err = sf.UpsertBulk(t.Table, t.Key, t.Rows, t.Setting, false)
		case "update":
			jobs, err = sf.UpdateBulk(t.Table, t.Rows, t.Setting, false)
		case "delete":
			jobs, err = sf.DeleteBulk(t.Table, t.Rows, t.Setting, false)
		}
		errs := make([]error, len(jobs))
		var group sync.WaitGroup
		for i, id := range jobs {
			group.Go(func() { errs[i] = awaitJob(sf, id) })
		}
		group.Wait()
		return errors.Join(append(errs, err)...)
	}
}

func awaitJob(sf *salesforce.Salesforce, id string) error {
	for {
		job, err := sf.GetJobResults(id)
		switch {
		case err != nil:
			return err
		case job.State == "Failed" || job.State == "Aborted" || job.NumberRecordsFailed > 0:
			return fmt.Errorf("job %s is %s, with %d failed rows: %s", id, job.State, job.NumberRecordsFailed, job.ErrorMessage)
		case job.State == "JobComplete":
			return nil
		}
		time.Sleep(time.Second / 2)
	}
}
