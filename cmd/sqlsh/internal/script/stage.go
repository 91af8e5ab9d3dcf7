package script

import (
	"context"
	"errors"

	"github.com/crmbulk/crmbulk/connectors"
)

func (r *Runner) localTables() []connectors.TableName { return nil }

func (r *Runner) stage(context.Context, []string) error { return errors.ErrUnsupported }
