package reliability_test

import (
	"context"
	"os"
	"path/filepath"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

// journalled is a load with a journal, which programs run one after another.
type journalled struct {
	*org
	path, settings string
}

func (o *org) journalled(settings string) *journalled {
	return &journalled{o, filepath.Join(o.t.TempDir(), "journal.db"), settings}
}

func (j *journalled) start() *program {
	return j.org.start(j.settings + "Journal=" + j.path + ";Load Name=load;")
}

// crash runs a script until wait returns, and then ends the program as SIGKILL
// would: nothing that it does afterwards reaches the service, the outcomes or
// the journal's next run. It reports whether the script had ended well before.
func (j *journalled) crash(p *program, script []exec, wait func()) (ended bool, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- p.load(ctx, script) }()
	wait()
	synctest.Wait()
	p.dead.Store(true)
	ended = len(done) > 0

	survivor := filepath.Join(j.t.TempDir(), "journal.db")
	for _, suffix := range []string{"", "-wal"} {
		if data, err := os.ReadFile(j.path + suffix); !os.IsNotExist(err) {
			require.NoError(j.t, err)
			require.NoError(j.t, os.WriteFile(survivor+suffix, data, 0o600))
		}
	}
	j.path = survivor
	cancel()
	if ended {
		err = <-done
	}
	go p.Close() // the next run does not wait for it
	return ended, err
}
