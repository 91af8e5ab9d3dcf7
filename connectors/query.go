package connectors

// Query asks for some columns of a table's records.
type Query struct {
	Table   *Table
	Columns []*Column
	// Filter lists conditions that all hold of the wanted records. It only
	// narrows the fetch: a connector passes on what its service can take, and
	// may return more records than match, but never fewer.
	Filter []Cond
	// Limit, if not zero, is how many records the caller expects to need. It
	// sizes pages, and does not end them.
	Limit int
}

// Cond compares a column with values, none of them NULL. As in SQL, a record
// whose column is NULL matches only IsNull. Text compares without case.
type Cond struct {
	Column *Column
	Op     CondOp
	Values []Value
}

// CondOp is the comparison in a Cond.
type CondOp uint8

// The comparisons. In takes one or more values, the NULL tests none, and the
// rest one.
const (
	In CondOp = iota
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	HasPrefix
	IsNull
	NotNull
)

// ReadPlan tells how a connector would serve a Query.
type ReadPlan struct {
	// Pushed says, for each of Query.Filter, whether the service applies it.
	Pushed []bool
	// Fits is false if the In lists are too long for one request. The executor
	// then splits the longest, and asks again.
	Fits bool
	// Lags means that the read may miss writes younger than Service.IndexLag.
	Lags bool
	// PageSize is the most records in a page, and PageCost the API calls or
	// credits that a page spends.
	PageSize, PageCost int
}

// Page is one reply to a Query.
type Page struct {
	Records []Record
	// Next is the cursor of the next page, or empty after the last.
	Next string
}

// Record is a stored record.
type Record struct {
	ID string
	// Values holds a value for each of Query.Columns.
	Values []Value
	// AlsoKnownAs lists further values by which the column of the query's
	// first condition finds this record, such as secondary e-mail addresses.
	AlsoKnownAs []Value
}
