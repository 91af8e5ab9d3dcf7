package zoho

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// echoedColumns is how many of the mapped columns a result repeats.
const echoedColumns = 3

// writeRows applies a job's rows, counts them in its record, and returns the result's rows:
// a header, then the rest in no order.
func (c *call) writeRows(j *job) [][]string {
	mappings := j.spec.Resource[0].Mappings
	line := func(row []string, outcome ...string) (cells []string) {
		for _, m := range mappings[:min(echoedColumns, len(mappings))] {
			cells = append(cells, row[*m.Index])
		}
		return append(cells, outcome...)
	}
	counts, lines := map[string]int{"total": len(j.rows) - 1}, make([][]string, 0, len(j.rows))
	for _, row := range j.rows[1:] {
		status, id, problems := c.writeRow(j, row)
		counts[status]++
		lines = append(lines, line(row, id, strings.ToUpper(status), errorsCell(problems)))
	}
	for status, n := range counts {
		j.record[status+"_count"] = strconv.Itoa(n)
	}
	rand.New(rand.NewPCG(uint64(len(lines)), 0)).Shuffle(len(lines), func(a, b int) { lines[a], lines[b] = lines[b], lines[a] })
	return slices.Insert(lines, 0, line(j.rows[0], "RECORD_ID", "STATUS", "ERRORS"))
}

func (c *call) writeRow(j *job, row []string) (status, id string, problems []*outcome) {
	key, ch := j.spec.Resource[0].FindBy, &change{values: map[string]string{}}
	for _, m := range j.spec.Resource[0].Mappings {
		if cell := row[*m.Index]; m.Name == fieldID {
			id = cell
		} else if f := c.t.Column(m.Name); cell != "" || !j.spec.keepsBlanks() {
			value, bad := c.fromCell(f, m, cell)
			ch.set(f, value, bad)
		}
	}
	old := c.byKey(c.t, key, id+ch.values[key])
	switch {
	case j.record["locked"] == "true":
		return "skipped", "", []*outcome{recordLocked()}
	case old != nil && j.spec.Operation == "insert":
		return "skipped", "", []*outcome{c.duplicate(key, old)}
	case old == nil && (j.spec.Operation == "update" || id != ""):
		return "skipped", "", []*outcome{jobProblem("RESOURCE_NOT_FOUND", key)}
	}
	switch r, problems := c.apply(old, ch, true); {
	case problems != nil:
		return "skipped", "", problems
	case old == nil:
		return "added", r[fieldID], nil
	default:
		return "updated", r[fieldID], nil
	}
}

func (c *call) fromCell(f *core.Column, m mapping, cell string) (string, *outcome) {
	switch {
	case cell == "":
		return "", nil
	case f.Type == core.Lookup:
		return c.parentID(f, m.FindBy, cell)
	case f.Type == core.MultiPicklist:
		return fromList(f, splitList(cell))
	case f.Type != core.Date && f.Type != core.DateTime:
		return fromText(f, cell)
	}
	at, err := time.ParseInLocation(m.layout(f), cell, userZone)
	if err != nil {
		return "", wrongType(f)
	}
	if f.Type == core.Date {
		return at.Format(time.DateOnly), nil
	}
	return at.UTC().Format(time.RFC3339), nil
}

// errorsCell writes problems as in MANDATORY_NOT_FOUND-Company,Last_Name:DUPLICATE_DATA-Email.
func errorsCell(problems []*outcome) string {
	var groups []string
	for _, p := range problems {
		name, _ := p.Details["api_name"].(string)
		if i := slices.IndexFunc(groups, func(g string) bool { return strings.HasPrefix(g, p.Code+"-") }); i >= 0 {
			groups[i] += "," + name
		} else {
			groups = append(groups, strings.TrimSuffix(p.Code+"-"+name, "-"))
		}
	}
	return strings.Join(groups, ":")
}
