package sqlfront_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/sqlfront"
)

// insertOf returns an INSERT of 20 literals a row, which depend on first.
func insertOf(first, rows int) string {
	var columns, tuples []string
	for c := range 20 {
		columns = append(columns, fmt.Sprint("column_", c))
	}
	for r := first; r < first+rows; r++ {
		tuples = append(tuples, "("+strings.Repeat(fmt.Sprintf("'Company %d', %d.25, ", r, r), 9)+"NULL, TRUE)")
	}
	return "INSERT INTO account (" + strings.Join(columns, ", ") + ") VALUES " + strings.Join(tuples, ", ")
}

func BenchmarkOneRowStatements(b *testing.B) {
	statements := make([]string, 1000)
	for i := range statements {
		statements[i] = insertOf(i, 1)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if _, err := sqlfront.Parse(statements[i%len(statements)]); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkManyRows(b *testing.B) {
	for _, rows := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			text := insertOf(0, rows)
			b.ReportAllocs()
			for b.Loop() {
				_, err := sqlfront.Parse(text)
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}

func BenchmarkSplitter(b *testing.B) {
	s := sqlfront.NewSplitter(&endless{line: insertOf(0, 1) + ";\n"})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.Next(); err != nil {
			b.Fatal(err)
		}
	}
}
