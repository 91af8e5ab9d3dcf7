package driver

import (
	"context"
	"fmt"
	"iter"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver/internal/bind"
)

// ExecEach runs the statement once for each list of arguments, inside the
// session's transaction, and holds none of them. The rows count as one
// statement's, so a parent in the same table may follow its child. The first
// error, of args too, ends it.
func (st *Stmt) ExecEach(ctx context.Context, args iter.Seq2[[]any, error]) (total Result, _ error) {
	s := st.session
	if s.tx == nil {
		return total, ErrNoTransaction
	}
	if p, direct := st.program.(*directWrite); direct && len(st.parsed.Rows) == 1 && len(st.parsed.Constants) == 0 {
		rows, err := s.write(ctx, &batch{call: call{parsed: st.parsed, line: st.line}, target: p.target, source: p.each(args)})
		return rows.result, err
	}
	for list, err := range args {
		var result Result
		if err == nil {
			result, err = st.Exec(ctx, list...)
		}
		if total.RowsAffected += result.RowsAffected; err != nil {
			return total, err
		}
		total.Buffered = result.Buffered
	}
	return total, nil
}

// each yields the statement's one row for each list of arguments.
func (p *directWrite) each(args iter.Seq2[[]any, error]) iter.Seq2[[]connectors.Input, error] {
	return func(yield func([]connectors.Input, error) bool) {
		values := make([]any, len(p.parsed.Params))
		var inputs bind.Inputs
		for list, err := range args {
			if err == nil && len(list) != len(values) {
				err = fmt.Errorf("the statement takes %d arguments, and got %d", len(values), len(list))
			}
			for i := 0; err == nil && i < len(values); i++ {
				values[i], err = bind.Argument(list[i])
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(inputs.Of(p.parsed.Rows[0], values), nil) {
				return
			}
		}
	}
}
