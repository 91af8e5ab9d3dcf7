package tools

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachRecipeIsTestedCode(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}
	unspaced := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	var tested strings.Builder
	for _, pattern := range []string{"*_test.go", "*.py", "*.java", "../../examples/spark/*.py"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, path := range paths {
			tested.WriteString(unspaced(read(path)))
		}
	}
	recipes := regexp.MustCompile("(?s)```[a-z]+\n(.*?)```").FindAllStringSubmatch(read("../../docs/tools.md"), -1)
	require.NotEmpty(t, recipes)
	for _, recipe := range recipes {
		for part := range strings.SplitSeq(recipe[1], "\n\n") {
			assert.True(t, strings.Contains(tested.String(), unspaced(part)), "no test runs:\n%s", part)
		}
	}
}
