package httpapi

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
)

// Records reads a JSON array of flat records, whose members bear the names of
// their columns. A member that is left out is NULL, and idName must be there.
func Records(array jsontext.Value, idName string, columns []*connectors.Column,
	read func(*connectors.Column, jsontext.Value) (connectors.Value, error)) ([]connectors.Record, error) {
	places := make(map[string][]int, len(columns))
	for i, c := range columns {
		places[c.Name] = append(places[c.Name], i)
	}
	if array.Kind() != '[' {
		return nil, errors.New("it holds no list of records")
	}
	var records []connectors.Record
	var err error
	w := NewWalk(array)
	for range w.Elements() {
		record := connectors.Record{Values: make([]connectors.Value, len(columns))}
		for name := range w.Members() {
			v := w.Value()
			if string(name) == idName {
				record.ID = Text(v)
			}
			for _, i := range places[string(name)] {
				if record.Values[i], err = read(columns[i], v); err != nil {
					return nil, err
				}
			}
		}
		if record.ID == "" {
			return nil, errors.New("one of its records is not an object with an id")
		}
		records = append(records, record)
	}
	return records, w.End()
}
