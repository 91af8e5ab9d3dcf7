package order

// Keys is a set of one table's keys, a bit for each.
type Keys uint64

// Access sums up how the rows of one statement use the keys of one table.
type Access struct {
	// Matches is the key by which they find existing records to write.
	Matches Keys
	// Reads are the keys by which they look up parents.
	Reads Keys
	// Frees are the keys, other than Matches, whose old values they take off a
	// record without knowing those values.
	Frees Keys
	// Takes are the unique keys that they give values to.
	Takes Keys
	// Blind are the keys whose values they affect without being able to name
	// them, as when they set one column of two.
	Blind Keys
}

// Mixed reports whether rows with these accesses can depend on each other
// without sharing a name. Joining their names by Classes then restores the
// order, unless serial is also true: then only taking turns does.
//
// One statement that both frees and takes values of a unique key is not mixed.
// That is the common upsert of a table with two keys, and at worst the service
// refuses a row because a value was not yet free.
func Mixed(accesses []Access) (mixed, serial bool) {
	for i, a := range accesses {
		for j, b := range accesses {
			if a.Blind&b.Reads != 0 || i != j && a.Blind&b.Matches != 0 {
				return true, true
			}
			if a.Frees&b.Reads != 0 {
				mixed = true
			}
			if i != j && (a.Frees&b.Takes != 0 || a.Matches != 0 && b.Matches != 0 && a.Matches != b.Matches) {
				mixed = true
			}
		}
	}
	if mixed {
		for _, a := range accesses {
			serial = serial || a.Blind&a.Matches != 0
		}
	}
	return mixed, serial
}

// Crosses reports whether rows of two statements can depend on each other
// without sharing a name.
func Crosses(a, b Access) bool {
	mixed, _ := Mixed([]Access{a, b})
	return mixed
}

// Classes partitions names into those that may mean one record.
//
// Join each key with the id that it has while nothing is in flight, and the
// names of each row with one another. The record that a name means at any later
// point either had it then, or got it from one of the rows, so it is always in
// the name's class.
type Classes map[Name]Name

// Join puts two names in one class.
func (c Classes) Join(a, b Name) {
	if a, b = c.root(a), c.root(b); a != b {
		c[a] = b
	}
}

// Of returns the name of the class that n is in. It differs from every member,
// so that a claim on the class does not merge with a claim on one of them.
func (c Classes) Of(n Name) Name { return ^c.root(n) }

func (c Classes) root(n Name) Name {
	for {
		parent, ok := c[n]
		if !ok {
			return n
		}
		if grandparent, ok := c[parent]; ok {
			c[n] = grandparent
		}
		n = parent
	}
}
