// Package suggest finds the name that a misspelt one probably meant.
package suggest

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate closest to name, ignoring case. It reports
// false when even the closest is too different to be a slip of the hand: more
// than one edit for every three characters, or two edits in a short name.
func Nearest(name string, candidates []string) (string, bool) {
	name = strings.ToLower(name)
	length := utf8.RuneCountInString(name)
	allowed := min(max(length/3, 2), length-1, 5)
	best := ""
	for _, c := range candidates {
		if gap := utf8.RuneCountInString(c) - length; max(gap, -gap) > allowed {
			continue
		}
		if d := levenshtein.ComputeDistance(name, strings.ToLower(c)); d < allowed || d == allowed && best == "" {
			best, allowed = c, d
		}
	}
	return best, best != ""
}

// Hint returns `; did you mean "x"?` to end an error message with, or nothing
// when no candidate is near.
func Hint(name string, candidates []string) string {
	if near, ok := Nearest(name, candidates); ok {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}
