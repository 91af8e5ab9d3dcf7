package importer_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
	"github.com/crmbulk/crmbulk/connectors"
)

var benchHeader = []string{
	"name", "accountnumber", "description", "telephone1", "fax", "emailaddress1", "websiteurl", "tickersymbol", "sic", "address1_city",
	"address1_county", "address1_line1", "address1_postalcode", "address1_country", "industrycode", "donotemail", "lastonholdtime",
	"revenue", "creditlimit", "numberofemployees",
}

const benchNumbers = 3 // the last columns

func benchRow(i int) []string {
	n := strconv.Itoa(i)
	return []string{
		"Company " + n, "A-" + n, "Makes things, and sells them", "555-" + n, "556-" + n, "info" + n + "@example.com", "https://example.com/" + n, "CO", "7372", "Köln",
		"North", n + " Mill Lane", "01234", "Germany", "Consulting", "true", "2026-03-04 14:05:00",
		n + ".25", "5000", strconv.Itoa(i % 900),
	}
}

func writeBenchFile(b *testing.B, path string, rows int) {
	if filepath.Ext(path) == ".xlsx" {
		book := excelize.NewFile()
		defer book.Close()
		sheet, err := book.NewStreamWriter("Sheet1")
		require.NoError(b, err)
		for i, texts := 0, benchHeader; i <= rows; i, texts = i+1, benchRow(i) {
			cells := make([]any, len(texts))
			for j, text := range texts {
				if cells[j] = text; i > 0 && j >= len(texts)-benchNumbers {
					cells[j], _ = strconv.ParseFloat(text, 64)
				}
			}
			require.NoError(b, sheet.SetRow(fmt.Sprint("A", i+1), cells))
		}
		require.NoError(b, sheet.Flush())
		require.NoError(b, book.SaveAs(path))
		return
	}
	file, err := os.Create(path)
	require.NoError(b, err)
	defer file.Close()
	w := bufio.NewWriter(file)
	separator, delimited := map[string]byte{".csv": ',', ".tsv": '\t'}[filepath.Ext(path)]
	if delimited {
		_, _ = w.Write(files.AppendCSV(nil, separator, benchHeader))
	}
	for i := range rows {
		if delimited {
			_, _ = w.Write(files.AppendCSV(w.AvailableBuffer(), separator, benchRow(i)))
			continue
		}
		var cells []connectors.Input
		for j, text := range benchRow(i) {
			if cells = append(cells, connectors.TextInput(text)); j >= len(benchHeader)-benchNumbers {
				cells[j].Kind = connectors.Number
			}
		}
		_, _ = w.Write(files.AppendJSON(w.AvailableBuffer(), benchHeader, cells))
	}
	require.NoError(b, w.Flush())
}

// BenchmarkImport reports the CPU time and peak memory of the built sqlsh, for rows of
// 20 columns. A dry run measures reading and checking alone; in "rejected" no row is
// valid. Run it with -benchtime 1x.
func BenchmarkImport(b *testing.B) {
	modes := []struct {
		name  string
		flags []string
		exit  int
	}{{"dry", []string{"--dry-run"}, 0}, {"insert", nil, 0}, {"rejected", []string{"--map", "description=tickersymbol"}, 3}}
	for _, format := range []string{"csv", "tsv", "jsonl", "xlsx"} {
		for _, rows := range []int{1000, 100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", format, rows), func(b *testing.B) {
				path := filepath.Join(b.TempDir(), "rows."+format)
				writeBenchFile(b, path, rows)
				for _, mode := range modes {
					b.Run(mode.name, func(b *testing.B) {
						for b.Loop() {
							d := newDesk(b, "dynamics365")
							d.settings = "Max Errors=-1;"
							p := d.command(append([]string{"import", path, "account"}, mode.flags...)...)
							require.NoError(b, p.Start())
							peak := p.waitForPeakKB()
							require.Equal(b, mode.exit, p.ProcessState.ExitCode(), p.stderr.String())
							b.ReportMetric(float64((p.ProcessState.UserTime()+p.ProcessState.SystemTime()).Microseconds())/float64(rows), "cpu-µs/row")
							b.ReportMetric(float64(peak)/1024, "peak-MB")
						}
					})
				}
			})
		}
	}
}

// waitForPeakKB asks Linux while the process runs: the figure that it leaves at its end
// includes the memory of the process that started it.
func (p *process) waitForPeakKB() (peak int) {
	highWater, done := regexp.MustCompile(`VmHWM:\s*(\d+)`), make(chan struct{})
	go func() {
		_ = p.Wait() // The caller checks the status.
		close(done)
	}()
	for ticks := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-done:
			return peak
		case <-ticks:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
			if m := highWater.FindSubmatch(status); m != nil {
				peak, _ = strconv.Atoi(string(m[1]))
			}
		}
	}
}
