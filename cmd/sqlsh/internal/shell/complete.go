package shell

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reeflective/readline"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/output"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/script"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// completionWait is how long Tab waits for metadata, during which keys do nothing.
const completionWait = 5 * time.Second

var (
	verbs    = strings.Fields("BEGIN COMMIT CREATE DELETE DROP EXPLAIN FLUSH INSERT ROLLBACK SELECT UPDATE UPSERT WITH")
	keywords = strings.Fields("AND CONFLICT DISTINCT FROM GROUP HAVING INTO JOIN KEY LEFT LIKE LIMIT NULL ORDER RETURNING SELECT SET TABLE VALUES WHERE")
	// beforeTable are the keywords that a table's name follows.
	beforeTable = strings.Fields("FROM JOIN INTO UPDATE TABLE USING")

	lastName  = regexp.MustCompile(`"?[\pL\pN_]*$`)
	plainName = regexp.MustCompile(`^[\pL_][\pL\pN_.]*$`)
)

type completer struct {
	ctx    context.Context
	runner *script.Runner
}

// complete offers what may follow the text before the cursor.
func (c *completer) complete(line []rune, cursor int) readline.Completions {
	ctx, cancel := context.WithTimeout(c.ctx, completionWait)
	defer cancel()
	before := string(line[:cursor])
	// The editor replaces all that follows the last space.
	word := before[strings.LastIndexAny(before, " \t\n")+1:]
	var offers []string
	begun := word
	if words := strings.Fields(before[:len(before)-len(word)]); strings.HasPrefix(strings.TrimSpace(before), `\`) {
		offers = c.arguments(ctx, words, word)
	} else {
		begun = lastName.FindString(word)
		offers = c.names(ctx, string(line), before[:len(before)-len(begun)], begun)
	}
	var candidates []readline.Completion
	for _, offer := range offers {
		// A name from the service or the disk is drawn as it is, so it must be safe.
		if app.Safe(offer) == offer && strings.HasPrefix(strings.ToLower(offer), strings.ToLower(begun)) {
			candidates = append(candidates, readline.Completion{Value: word[:len(word)-len(begun)] + offer, Display: offer})
		}
	}
	completions := readline.CompleteRaw(candidates)
	completions.PREFIX = word
	return completions
}

// arguments offers the next word of a backslash command.
func (c *completer) arguments(ctx context.Context, words []string, begun string) (offers []string) {
	for _, command := range script.Commands() {
		switch {
		case len(words) == 0:
			offers = append(offers, command.Name)
		case len(words) > 1 || words[0] != command.Name:
		case strings.Contains(command.Usage, "FILE"):
			return fileNames(begun)
		case strings.Contains(command.Usage, "TABLE"):
			return c.tables(ctx)
		case strings.Contains(command.Usage, "csv"):
			return output.Formats
		}
	}
	return offers
}

func fileNames(begun string) (names []string) {
	folder, _ := filepath.Split(begun)
	entries, _ := os.ReadDir(filepath.Join(folder, ".")) // What cannot be read has nothing to offer.
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, folder+entry.Name()+"/")
		} else {
			names = append(names, folder+entry.Name())
		}
	}
	return names
}

// names offers tables where one must come, and else keywords and the columns of the
// tables that the line names, before or after the cursor.
func (c *completer) names(ctx context.Context, line, before, begun string) (offers []string) {
	var previous sqlfront.Token
	for previous = range sqlfront.Tokens(before) {
	}
	switch {
	case previous.Kind == sqlfront.Unclosed:
		return nil
	case previous.Kind == sqlfront.EOF || previous.Is(";"):
		return inCaseOf(begun, verbs)
	case slices.ContainsFunc(beforeTable, previous.Is):
		return c.tables(ctx)
	}
	if begun != "" && !previous.Is(".") {
		offers = inCaseOf(begun, keywords)
	}
	wantsTable := false
	for t := range sqlfront.Tokens(line) {
		if wantsTable && t.IsName() {
			columns, _ := c.runner.ColumnNames(ctx, t.Value()) // A half-typed name is no table yet.
			for _, column := range columns {
				offers = append(offers, quoted(column))
			}
		}
		wantsTable = slices.ContainsFunc(beforeTable, t.Is)
	}
	slices.Sort(offers)
	return slices.Compact(offers)
}

func (c *completer) tables(ctx context.Context) (names []string) {
	tables, _ := c.runner.TableNames(ctx) // The statement itself will tell of a failure.
	for _, t := range tables {
		names = append(names, quoted(t.Name))
	}
	return names
}

func quoted(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// inCaseOf spells keywords in lower case for someone who has begun one that way. Each
// brings the space that must follow it.
func inCaseOf(begun string, words []string) (offers []string) {
	for _, word := range words {
		if begun != strings.ToUpper(begun) {
			word = strings.ToLower(word)
		}
		offers = append(offers, word+" ")
	}
	return offers
}
