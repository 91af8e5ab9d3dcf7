package core

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// layout is the SQL that writes one table, given the indexes that it has by now.
type layout struct {
	indexes        [][]string
	insert, update string // both take layout.values
}

func (tx *Tx) layout(t *Table) *layout {
	if l, ok := tx.store.layouts[t.Name]; ok {
		return l
	}
	l := new(layout)
	marks, assignments := "?1, ?2", "record = ?2"
	for i, name := range tx.texts(`SELECT substr(name, 4) FROM pragma_table_info(?) WHERE cid > 1`, strings.Trim(sqlName(t), `"`)) {
		columns := strings.Split(name, ",")
		l.indexes = append(l.indexes, columns)
		marks += fmt.Sprintf(", ?%d", i+3)
		assignments += fmt.Sprintf(", %s = ?%d", indexName(columns), i+3)
	}
	l.insert = `INSERT OR IGNORE INTO ` + sqlName(t) + ` VALUES (` + marks + `)`
	l.update = `UPDATE OR IGNORE ` + sqlName(t) + ` SET ` + assignments + ` WHERE id = ?1`
	if tx.err == nil {
		tx.store.layouts[t.Name] = l
	}
	return l
}

func (l *layout) values(t *Table, r Record) []any {
	values := append(make([]any, 0, 2+len(l.indexes)), r[t.IDColumn], encode(r))
	for _, columns := range l.indexes {
		var value any
		if text := indexValue(t, columns, r); text.Valid {
			value = text.String
		}
		values = append(values, value)
	}
	return values
}

// index returns the SQL column that indexes the given columns, which it adds and fills if need be.
func (tx *Tx) index(t *Table, columns []string, unique bool) string {
	name := indexName(columns)
	create := func(kind string) {
		tx.alter(fmt.Sprintf(`CREATE %s IF NOT EXISTS "%[1]s:%s:%s ON %s (%s) WHERE %[5]s IS NOT NULL`, kind, t.Name, name[1:], sqlName(t), name))
	}
	if !slices.ContainsFunc(tx.layout(t).indexes, func(have []string) bool { return slices.Equal(have, columns) }) {
		tx.alter(`ALTER TABLE ` + sqlName(t) + ` ADD COLUMN ` + name + ` TEXT`)
		for r := range tx.Scan(t, "") {
			if value := indexValue(t, columns, r); value.Valid {
				tx.exec(`UPDATE `+sqlName(t)+` SET `+name+` = ? WHERE id = ?`, value, r[t.IDColumn])
			}
		}
		if !unique {
			create("INDEX")
		}
	}
	if unique {
		create("UNIQUE INDEX")
	}
	return name
}

func (tx *Tx) alter(statement string) {
	if tx.err == nil {
		_, tx.err = tx.store.conn.ExecContext(context.Background(), statement)
	}
	tx.altered = true
	clear(tx.store.layouts)
}

func indexName(columns []string) string {
	return `"by:` + strings.ReplaceAll(strings.Join(columns, ","), `"`, `""`) + `"`
}

// indexValue is NULL if any of the columns is, so that such a record escapes uniqueness.
func indexValue(t *Table, columns []string, r Record) sql.NullString {
	var joined string
	for i, name := range columns {
		value, ok := r[name]
		if !ok {
			return sql.NullString{}
		}
		if c := t.Column(name); c == nil || !c.CaseSensitive {
			value = strings.ToLower(value)
		}
		if i > 0 {
			joined += "\x1f"
		}
		joined += value
	}
	return sql.NullString{String: joined, Valid: true}
}
