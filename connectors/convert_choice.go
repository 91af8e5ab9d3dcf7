package connectors

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/internal/suggest"
)

// Under returns a copy of the column that has only the Options which belong
// under parent, a value of its OptionsUnder column. A Null parent rules none out.
func (c *Column) Under(parent Value) *Column {
	narrowed := *c
	if parent != Null {
		narrowed.Options = slices.DeleteFunc(slices.Clone(c.Options), func(o Option) bool {
			return o.Under != "" && o.Under != string(parent)
		})
	}
	return &narrowed
}

// optionTests are the ways in which text that is no option's exact value may
// name one, the surest first.
var optionTests = [...]func(o *Option, s string) bool{
	func(o *Option, s string) bool { return o.Label == s },
	func(o *Option, s string) bool {
		s = strings.TrimSpace(s)
		return strings.EqualFold(strings.TrimSpace(o.Value), s) || strings.EqualFold(strings.TrimSpace(o.Label), s)
	},
}

// findOption returns the value of the option that s names, or nothing if it
// names none, or a fault if it names several. An exact value comes before any
// label, so that what was read can be written back.
func (c *Column) findOption(s string) (string, *Fault) {
	for i := range c.Options {
		if c.Options[i].Value == s {
			return s, nil
		}
	}
	for _, fits := range optionTests {
		found := ""
		for i := range c.Options {
			if o := &c.Options[i]; fits(o, s) {
				if found != "" && found != o.Value {
					return "", c.severalOptions(s, fits)
				}
				found = o.Value
			}
		}
		if found != "" {
			return found, nil
		}
	}
	return "", nil
}

func (c *Column) severalOptions(s string, fits func(*Option, string) bool) *Fault {
	rivals := slices.DeleteFunc(slices.Clone(c.Options), func(o Option) bool { return !fits(&o, s) })
	cure := "write the value"
	if c.OptionsUnder != "" {
		cure += ", or give " + c.OptionsUnder + " in the same row"
	}
	return Faultf(Invalid, CodeNotAChoice, "%s fits several choices: %s; %s", excerpt(s), listOptions(rivals), cure)
}

func (c *Column) choice(s string) (string, *Fault) {
	value, fault := c.findOption(s)
	if value != "" || fault != nil {
		return value, fault
	}
	s = strings.TrimSpace(s)
	if c.OpenOptions {
		return s, c.checkText(s)
	}
	scope := ""
	if c.OptionsUnder != "" {
		scope = " for this " + c.OptionsUnder
	}
	names := make([]string, 0, 2*len(c.Options))
	for _, o := range c.Options {
		names = append(names, o.Label, o.Value)
	}
	return "", Faultf(Invalid, CodeNotAChoice, "%s is not one of the choices%s: %s%s", excerpt(s), scope, listOptions(c.Options), suggest.Hint(s, names))
}

func (c *Column) choices(s string) (string, *Fault) {
	if c.isCanonicalList(s) {
		return s, nil
	}
	if value, fault := c.findOption(s); value != "" || fault != nil {
		return value, fault
	}
	separator := ";"
	if !strings.Contains(s, ";") && c.isCommaList(s) {
		separator = ","
	}
	var values []string
	for part := range strings.SplitSeq(s, separator) {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		value, fault := c.choice(part)
		if fault != nil {
			if strings.Contains(part, ",") {
				fault.Message += " (separate several choices with semicolons)"
			}
			return "", fault
		}
		values = append(values, value)
	}
	return joinChoices(values), nil
}

func (c *Column) isCanonicalList(s string) bool {
	last := ""
	for part := range strings.SplitSeq(s, ";") {
		if part <= last || !slices.ContainsFunc(c.Options, func(o Option) bool { return o.Value == part }) {
			return false
		}
		last = part
	}
	return true
}

// isCommaList reports whether the commas in s can only be separators: they are
// part of no option's name, nor of a new value in a column that takes those.
func (c *Column) isCommaList(s string) bool {
	squeeze := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, " ", "")) }
	list := squeeze(s)
	within := func(name string) bool { return strings.Contains(name, ",") && strings.Contains(list, squeeze(name)) }
	if slices.ContainsFunc(c.Options, func(o Option) bool { return within(o.Value) || within(o.Label) }) {
		return false
	}
	if c.OpenOptions {
		for part := range strings.SplitSeq(s, ",") {
			if value, _ := c.findOption(part); value == "" {
				return false
			}
		}
	}
	return true
}

func joinChoices(values []string) string {
	values = slices.DeleteFunc(values, func(v string) bool { return v == "" })
	slices.Sort(values)
	return strings.Join(slices.Compact(values), ";")
}

// listOptions names the first few options for a message.
func listOptions(options []Option) string {
	const most = 12
	if len(options) == 0 {
		return "there are none"
	}
	var names []string
	for _, o := range options[:min(len(options), most)] {
		if o.Label == "" || o.Label == o.Value {
			names = append(names, o.Value)
		} else {
			names = append(names, o.Label+" ("+o.Value+")")
		}
	}
	if len(options) > most {
		names = append(names, fmt.Sprintf("and %d more", len(options)-most))
	}
	return strings.Join(names, ", ")
}
