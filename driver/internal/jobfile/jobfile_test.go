package jobfile_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/driver/internal/jobfile"
)

func TestSplit(t *testing.T) {
	const header, twoLines = "a;b\r\n", "\"x\r\n\"\"y\";2\r\n"
	const file = header + "1;1\r\n" + twoLines + "3;3\r\n4;4"
	for limit, want := range map[int64][]string{
		int64(len(file)): {file},
		22:               {header + "1;1\r\n" + twoLines, header + "3;3\r\n4;4"},
		17:               {header + "1;1\r\n", header + twoLines, header + "3;3\r\n4;4"},
	} {
		f, err := jobfile.Split(strings.NewReader("\uFEFF"+file), ';', limit)
		require.NoError(t, err)
		var parts []string
		for i := range f.Parts() {
			part, err := io.ReadAll(f.Part(i))
			require.NoError(t, err)
			parts = append(parts, string(part))
		}
		f.Close()
		assert.Equal(t, want, parts)
	}

	_, err := jobfile.Split(strings.NewReader(file), ';', 16)
	assert.ErrorContains(t, err, "line 3")
	_, err = jobfile.Split(strings.NewReader("a\n1\n\"open\n2\n3\n"), 0, 8)
	assert.ErrorContains(t, err, "line 3")
}
