package main

import (
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// addTables adds the tables of a JSON file, which may name each other in any order.
func addTables(emu *emulator.Emulator, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var tables []emulator.Table
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	if err := json.UnmarshalRead(text, &tables, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true)); err != nil {
		return err
	}
	for _, t := range tables {
		for i, c := range t.Columns {
			t.Columns[i].Type = emulator.Type(strings.ToLower(string(c.Type)))
		}
		// Lookups, and the keys that may hold them, wait until every table exists.
		t.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c emulator.Column) bool { return c.Type == emulator.Lookup })
		t.Keys = nil
		if err := emu.AddTable(t); err != nil {
			return err
		}
	}
	for _, t := range tables {
		if err := emu.AddTable(t); err != nil {
			return err
		}
	}
	return nil
}
