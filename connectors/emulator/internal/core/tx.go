package core

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Tx reads and writes records. After a failure of the store itself its methods do nothing, and
// Store.Do reports the failure, so services need not check each call.
// Records that it returns are the caller's to change.
type Tx struct {
	store   *Store
	err     error
	altered bool
}

// Duplicate says that another record holds the id or a unique key.
type Duplicate struct {
	Key    []string // the id column, or a unique key
	Holder Record
}

func (d *Duplicate) Error() string {
	return fmt.Sprintf("another record has the same %s", strings.Join(d.Key, " and "))
}

// Atomic undoes what work wrote if it returns an error. Calls may nest.
func (tx *Tx) Atomic(work func() error) error {
	tx.exec(`SAVEPOINT work`)
	err := work()
	if err != nil || tx.err != nil {
		_, undoErr := tx.store.exec(`ROLLBACK TO work`)
		tx.fail(undoErr)
		if tx.altered {
			clear(tx.store.layouts)
		}
	}
	_, releaseErr := tx.store.exec(`RELEASE work`)
	tx.fail(releaseErr)
	return err
}

// Next returns a number above all earlier ones, from 1 and across restarts: the stuff of ids.
func (tx *Tx) Next() int64 {
	tx.store.counter++
	return tx.store.counter
}

// Insert adds a record, which must carry its id. It returns nil, or the clash that stopped it.
func (tx *Tx) Insert(t *Table, r Record) *Duplicate {
	l := tx.layout(t)
	if tx.exec(l.insert, l.values(t, r)...) > 0 {
		return nil
	}
	if holder := tx.Get(t, r[t.IDColumn]); holder != nil {
		return &Duplicate{Key: []string{t.IDColumn}, Holder: holder}
	}
	return tx.clash(t, r)
}

// Update replaces the whole record that has r's id. It returns nil, or the clash that stopped it.
func (tx *Tx) Update(t *Table, r Record) *Duplicate {
	l := tx.layout(t)
	if tx.exec(l.update, l.values(t, r)...) > 0 {
		return nil
	}
	return tx.clash(t, r)
}

func (tx *Tx) clash(t *Table, r Record) *Duplicate {
	for _, key := range t.UniqueKeys() {
		for _, holder := range tx.FindBy(t, key, r) {
			if holder[t.IDColumn] != r[t.IDColumn] {
				return &Duplicate{Key: key, Holder: holder}
			}
		}
	}
	tx.fail(fmt.Errorf("record %q of %s could not be written", r[t.IDColumn], t.Name))
	return nil
}

// Delete removes a record, and reports whether it was there.
func (tx *Tx) Delete(t *Table, id string) bool {
	return tx.exec(`DELETE FROM `+sqlName(t)+` WHERE id = ?`, id) > 0
}

// Get returns the record with exactly this id, or nil.
func (tx *Tx) Get(t *Table, id string) Record {
	if found := tx.records(`SELECT record FROM `+sqlName(t)+` WHERE id = ?`, id); len(found) > 0 {
		return found[0]
	}
	return nil
}

// Find returns the records whose column has the value, oldest first. Letter case is ignored
// unless the column is CaseSensitive. The first search of a column builds its index.
func (tx *Tx) Find(t *Table, column, value string) []Record {
	return tx.FindBy(t, []string{column}, Record{column: value})
}

// FindBy is Find for several columns, whose values it takes from like. NULL matches nothing.
func (tx *Tx) FindBy(t *Table, columns []string, like Record) []Record {
	value := indexValue(t, columns, like)
	if !value.Valid {
		return nil
	}
	return tx.records(`SELECT record FROM `+sqlName(t)+` WHERE `+tx.index(t, columns, false)+` = ? ORDER BY rowid`, value)
}

// Count returns the number of records.
func (tx *Tx) Count(t *Table) (n int) {
	if statement, err := tx.store.prepared(`SELECT count(*) FROM ` + sqlName(t)); !tx.fail(err) {
		tx.fail(statement.Get(&n))
	}
	return n
}

// All returns every record, oldest first.
func (tx *Tx) All(t *Table) []Record {
	return tx.records(`SELECT record FROM ` + sqlName(t) + ` ORDER BY rowid`)
}

// Scan yields the records whose id, as text, comes after the given one; all if that is empty.
// It reads a page at a time, so the loop may stop early at no cost, and may write.
func (tx *Tx) Scan(t *Table, after string) iter.Seq[Record] {
	return tx.scan(t, `id > ? ORDER BY id`, after)
}

// ScanBack is Scan in falling order of id.
func (tx *Tx) ScanBack(t *Table, before string) iter.Seq[Record] {
	return tx.scan(t, `id < ? ORDER BY id DESC`, cmp.Or(before, "\U0010FFFF"))
}

func (tx *Tx) scan(t *Table, clause, from string) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for last := from; ; {
			page := tx.records(`SELECT record FROM `+sqlName(t)+` WHERE `+clause+` LIMIT 256`, last)
			if len(page) == 0 {
				return
			}
			last = page[len(page)-1][t.IDColumn]
			if slices.ContainsFunc(page, func(r Record) bool { return !yield(r) }) {
				return
			}
		}
	}
}

// fail keeps the first failure, and reports whether there has been one.
func (tx *Tx) fail(err error) bool {
	if tx.err == nil {
		tx.err = err
	}
	return tx.err != nil
}

// exec returns the number of rows changed.
func (tx *Tx) exec(query string, args ...any) int64 {
	if tx.err != nil {
		return 0
	}
	result, err := tx.store.exec(query, args...)
	if tx.fail(err) {
		return 0
	}
	n, err := result.RowsAffected()
	tx.fail(err)
	return n
}

// texts runs a query of one column.
func (tx *Tx) texts(query string, args ...any) (texts []string) {
	if statement, err := tx.store.prepared(query); !tx.fail(err) {
		tx.fail(statement.Select(&texts, args...))
	}
	return texts
}

func (tx *Tx) records(query string, args ...any) (records []Record) {
	for _, blob := range tx.texts(query, args...) {
		r, ok := decode(blob)
		if !ok {
			tx.fail(fmt.Errorf("a record is damaged: %.40q", blob))
			return nil
		}
		records = append(records, r)
	}
	return records
}

// encode writes names and values in turn, each after its length as a varint. It is several times
// faster than JSON, and the store must not be what a benchmark measures.
func encode(r Record) []byte {
	blob := make([]byte, 0, 32*len(r))
	for name, value := range r {
		blob = append(binary.AppendUvarint(blob, uint64(len(name))), name...)
		blob = append(binary.AppendUvarint(blob, uint64(len(value))), value...)
	}
	return blob
}

func decode(blob string) (Record, bool) {
	r := make(Record, 24)
	for blob != "" {
		var pair [2]string
		for i := range pair {
			length, n := binary.Uvarint([]byte(blob[:min(len(blob), binary.MaxVarintLen32)]))
			if n <= 0 || length > uint64(len(blob)-n) {
				return nil, false
			}
			pair[i], blob = blob[n:n+int(length)], blob[n+int(length):]
		}
		r[pair[0]] = pair[1]
	}
	return r, true
}
