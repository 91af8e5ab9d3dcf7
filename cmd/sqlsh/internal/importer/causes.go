package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/bulkexec"
)

// causes groups the rows that were not written, for the summary.
type causes struct {
	groups []*cause
	byKey  map[causeKey]*cause
	// others counts the rows that came after there were maxCauses groups.
	others int64
}

type causeKey struct {
	status              bulkexec.Status
	column, code, shape string
}

type cause struct {
	status bulkexec.Status
	reason string // that of the first row
	count  int64
	lines  []int64
}

const (
	maxCauses   = 200
	shownCauses = 20
	shownLines  = 10
)

// particulars are the parts of a message that differ from row to row.
var particulars = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|\S*[0-9@]\S*`)

func (c *causes) add(line int64, o *bulkexec.Outcome) {
	key := causeKey{status: o.Status, column: o.Column, code: o.Code}
	if o.Column == "" {
		// A service may have one code for all its validation rules.
		key.shape = particulars.ReplaceAllString(o.Message[:min(len(o.Message), 200)], "")
	}
	group := c.byKey[key]
	if group == nil {
		if len(c.groups) == maxCauses {
			c.others++
			return
		}
		if c.byKey == nil {
			c.byKey = map[causeKey]*cause{}
		}
		group = &cause{status: o.Status, reason: o.Reason()}
		c.byKey[key], c.groups = group, append(c.groups, group)
	}
	if group.count++; len(group.lines) < shownLines {
		group.lines = append(group.lines, line)
	}
}

// lines describes the largest groups.
func (c *causes) lines() (text []string) {
	slices.SortStableFunc(c.groups, func(a, b *cause) int { return cmp.Compare(b.count, a.count) })
	others := c.others
	for i, g := range c.groups {
		if i >= shownCauses {
			others += g.count
			continue
		}
		var numbers []string
		for _, line := range g.lines {
			numbers = append(numbers, strconv.FormatInt(line, 10))
		}
		place, example := "line "+numbers[0], ""
		if g.count > 1 {
			place, example = "lines "+strings.Join(numbers, ", "), place+": "
		}
		if g.count > shownLines {
			place += fmt.Sprintf(" and %d more", g.count-shownLines)
		}
		text = append(text, fmt.Sprintf("  %d %s, on %s", g.count, g.status, place), fmt.Sprintf("    %s%.600s", example, g.reason))
	}
	if others > 0 {
		text = append(text, fmt.Sprintf("  %d more, for other causes", others))
	}
	return text
}
