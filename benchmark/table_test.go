package benchmark

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

var (
	printTables = flag.Bool("tables", false, "print the tables of docs/performance.md")
	providers   = flag.String("providers", "", "providers to measure, separated by commas (default all)")
	ops         = flag.String("ops", "insert,upsert,update,delete", "operations in the main table")
	sizes       = flag.String("sizes", "100,1000,20000,200000", "numbers of rows in the main table")
)

func needsFlag(t *testing.T) {
	if !*printTables {
		t.Skip("prints only with -tables")
	}
}

func chosenServices() []service {
	return slices.DeleteFunc(slices.Clone(services), func(s service) bool {
		return *providers != "" && !slices.Contains(strings.Split(*providers, ","), s.provider)
	})
}

func printRow(cells ...any) {
	for _, c := range cells {
		if f, ok := c.(float64); ok && f < 100 {
			c = strconv.FormatFloat(f, 'f', 1, 64)
		} else if ok {
			c = strconv.FormatFloat(f, 'f', 0, 64)
		}
		fmt.Printf("| %v ", c)
	}
	fmt.Println("|")
}

func printHeader(title string, cells ...any) {
	fmt.Printf("\n### %s\n\n", title)
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func times(a, b result) string { return fmt.Sprintf("%.2fx", a.rate()/b.rate()) }

// limit is the cost model's best rate, in rows a second, for full requests with
// at most ten in flight, or for Salesforce's jobs.
func (l load) limit() float64 {
	atOnce := func(n, fixed, perRow, rows, k float64) float64 {
		return n * rows / (fixed + rows*perRow) / (1 + k*(n-1))
	}
	switch l.service {
	case dynamics365:
		perRow := map[string]float64{"insert": 0.037, "upsert": 0.083 - l.newShare()*0.046, "update": 0.083, "delete": 0.110}[l.op]
		for n := 10.0; ; n -= 0.01 { // the most in flight that stay within 1,200 s in any 300 s
			if rate := atOnce(n, 0.22, perRow, 100, 0.15); n*min(float64(l.rows)/rate, 300) <= 1200 {
				return rate
			}
		}
	case dynamicsCRM:
		return atOnce(10, 0.15, 0.12, 100, 0.15)
	case salesforce:
		if l.rows >= 100_000 {
			return 5800
		}
		return atOnce(10, 0.15, 0.0035, 200, 0.05)
	case hubspot:
		if l.op == "delete" {
			return 500
		}
		return 1000
	}
	return atOnce(10, 0.2, 0.006, 100, 0.05)
}

// newShare is the share of an upsert's rows that can go as inserts.
func (l load) newShare() float64 { return 1 - l.existing }

func TestTableOfLoads(t *testing.T) {
	needsFlag(t)
	for _, s := range chosenServices() {
		printHeader(s.title, "Load", "Rows", "Defaults", "Baseline", "Gain", "Limit", "Calls", "1% bad: defaults", "Baseline", "Gain", "Calls")
		for op := range strings.SplitSeq(*ops, ",") {
			for size := range strings.SplitSeq(*sizes, ",") {
				rows, err := strconv.Atoi(size)
				require.NoError(t, err)
				l := load{service: s, op: op, rows: rows}
				if op == "upsert" {
					l.existing = 0.5
				}
				ours, base := l.run(t), l.with(s.baseline).run(t)
				l.bad = 0.01
				oursBad, baseBad := l.run(t), l.with(s.baseline).run(t)
				printRow(op, rows, ours.rate(), base.rate(), times(ours, base), l.limit(), fmt.Sprintf("%d / %d", ours.Credits, base.Credits),
					oursBad.rate(), baseBad.rate(), times(oursBad, baseBad), fmt.Sprintf("%d / %d", oursBad.Credits, baseBad.Credits))
			}
		}
	}
}

// recipes are the appRules guide's timings of 1,000 inserts on Dynamics 365.
var recipes = []struct {
	name, settings string
	guide          time.Duration
}{
	{"Normal (non-bulk)", "Load Option=Normal;", 330 * time.Second},
	{"Loader Batch Size 100", tenBatches + "Loader Batch Size=100;", 110 * time.Second},
	{"Loader Batch Size 1000", tenBatches, 26 * time.Second},
}

func TestTableOfRecipes(t *testing.T) {
	needsFlag(t)
	printHeader("The guide's recipes", "1,000 inserts on Dynamics 365", "Guide, s", "Measured, s", "Baseline's time over this")
	l := load{service: dynamics365, op: "insert", rows: 1000}
	base := l.with(tenBatches).run(t)
	for _, recipe := range recipes {
		r := l.with(recipe.settings).run(t)
		printRow(recipe.name, recipe.guide.Seconds(), r.took.Seconds(), times(r, base))
	}
	worst := l
	worst.bad, worst.evenly = 0.01, true
	r := worst.run(t)
	printRow("Defaults, every hundredth row rejected", "", r.took.Seconds(), times(r, base))
	for _, share := range []struct {
		name string
		cost time.Duration
	}{{"a third", 37}, {"half", 55}, {"the whole", 110}} {
		l.org.CreateMultiplePerRow = share.cost * time.Millisecond
		r := l.run(t)
		printRow("Defaults, `CreateMultiple` at "+share.name+" of `$batch`'s cost", "", r.took.Seconds(), times(r, base))
	}
}

func TestTableOfBudgets(t *testing.T) {
	needsFlag(t)
	printHeader("The execution budget", "Dynamics 365", "Rows", "Defaults", "Held at ten", "Held at four", "Throttles", "Longest pause, s")
	insert := load{service: dynamics365, op: "insert", rows: 100_000}
	vary := func(org emulator.Config) load {
		l := insert
		l.org = org
		return l
	}
	shared, upsert := insert, load{service: dynamics365, op: "upsert", rows: 20_000, existing: 1}
	shared.rows, shared.rival = 50_000, &load{service: dynamics365, op: "insert", rows: 70_000, settings: "Batch Degree Of Parallelism=2;Max Batch Retries=100;"}
	small, long := upsert, insert
	small.rows, long.rows = 1000, 200_000
	for _, c := range []struct {
		name string
		load
	}{
		{"Inserts", long},
		{"Inserts, costs 3x higher", vary(emulator.Config{CostScale: 3})},
		{"Inserts, costs 3x lower", vary(emulator.Config{CostScale: 1.0 / 3})},
		{"Inserts, two web servers", vary(emulator.Config{WebServers: 2})},
		{"Inserts, four web servers", vary(emulator.Config{WebServers: 4})},
		{"Inserts, no budget headers", vary(emulator.Config{NoBudgetHeaders: true})},
		{"Inserts, two web servers and no budget headers", vary(emulator.Config{WebServers: 2, NoBudgetHeaders: true})},
		{"Inserts, beside a client that keeps two in flight", shared},
		{"Upserts of existing records", small},
		{"Upserts of existing records", upsert},
	} {
		ours := c.run(t)
		ten, four := c.with("Batch Degree Of Parallelism=10;").run(t), c.with("Batch Degree Of Parallelism=4;").run(t)
		printRow(c.name, c.rows, ours.rate(), ten.rate(), four.rate(), ours.Throttles, ours.longestWait.Seconds())
	}
}

func TestTableOfSkipUnchanged(t *testing.T) {
	needsFlag(t)
	printHeader("Skip Unchanged", "20,000 upserts, 5% changed", "With", "Without", "Gain", "Calls")
	for _, s := range chosenServices() {
		l := load{service: s, op: "upsert", rows: 20_000, existing: 1, unchanged: 0.95}
		with, without := l.with("Skip Unchanged=true;").run(t), l.run(t)
		printRow(s.title, with.rate(), without.rate(), times(with, without), fmt.Sprintf("%d / %d", with.Credits, without.Credits))
	}
}

func TestTableOfJobs(t *testing.T) {
	needsFlag(t)
	printHeader("Salesforce's jobs", "Upserts", "Rows", "Defaults", "Of the limit", "Calls")
	for _, l := range []load{{rows: 200_000}, {rows: 200_000, wide: true}, {rows: 1_000_000}} {
		l.service, l.op, l.existing = salesforce, "upsert", 0.5
		r := l.run(t)
		printRow(map[bool]string{false: "2 columns", true: "20 columns"}[l.wide], l.rows, r.rate(), fmt.Sprintf("%.0f%%", 100*r.rate()/l.limit()), r.Credits)
	}
}
