package files_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
)

func saved(t *testing.T, book *excelize.File) string {
	t.Helper()
	b, err := book.WriteToBuffer()
	require.NoError(t, err)
	return b.String()
}

func TestWorkbookCellsKeepTheirTrueValue(t *testing.T) {
	day := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	tenth := 0.1
	cases := []struct {
		value        any
		format, want string
	}{
		{day, "m/d/yy", "2026-03-04"},
		{day.Add(14*time.Hour + 5*time.Minute + 9*time.Second), "dd.mm.yyyy", "2026-03-04T14:05:09"},
		{0.75, "h:mm AM/PM", "18:00:00"},
		{"044", "", "044"},
		{44, "00000", "00044"},
		{1234567, `000\-00\-0000`, "001-23-4567"},
		{115056052000123, "0.00E+00", "#115056052000123"},
		{1e21, "", "#1000000000000000000000"},
		{tenth + 0.2, "", "#0.3"},
		{1234.567, `#,##0.00 "days"`, "#1234.567"},
		{0.07, "0%", "7%"},
		{true, "", "?true"},
		{" a & <b>\r\nc ", "", "a & <b>\r\nc"},
		{"'=1", "", "'=1"},
	}
	for _, is1904 := range []bool{false, true} {
		book := excelize.NewFile()
		require.NoError(t, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &is1904}))
		require.NoError(t, book.SetCellValue("Sheet1", "B2", "name"))
		want := []string{"|name"}
		for i, c := range cases {
			at := fmt.Sprint("B", i+3)
			require.NoError(t, book.SetCellValue("Sheet1", at, c.value))
			if c.format != "" {
				style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &c.format})
				require.NoError(t, err)
				require.NoError(t, book.SetCellStyle("Sheet1", at, at, style))
			}
			want = append(want, "|"+c.want)
		}
		assert.Equal(t, want, table(t, saved(t, book), files.Options{Known: known}))
	}
}

func TestChoosingASheet(t *testing.T) {
	book := excelize.NewFile()
	add := func(name string, rows ...[]string) {
		_, err := book.NewSheet(name)
		require.NoError(t, err)
		for i, row := range rows {
			require.NoError(t, book.SetSheetRow(name, fmt.Sprint("A", i+1), &row))
		}
	}
	add("Notes", []string{"Exported today"})
	add("North", []string{"name", "city"}, []string{"Acme", "Oslo"})
	assert.Equal(t, []string{"name|city", "Acme|Oslo"}, table(t, saved(t, book), files.Options{Known: known}))

	add("South", []string{"name", "city"}, []string{"Bolt", "Rome"})
	_, err := open(saved(t, book), files.Options{Known: known})
	assert.ErrorContains(t, err, `"North", "South" could each be meant; choose one with --sheet`)
	assert.Equal(t, []string{"name|city", "Bolt|Rome"}, table(t, saved(t, book), files.Options{Sheet: "south"}))
	_, err = open(saved(t, book), files.Options{Sheet: "East"})
	assert.ErrorContains(t, err, `there is no sheet "East"`)
}

func TestManySharedStrings(t *testing.T) {
	book, want := excelize.NewFile(), []string{}
	for i := range 300 {
		text := fmt.Sprint("text ", i*7%200)
		require.NoError(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &[]any{text, i}))
		want = append(want, fmt.Sprintf("%s|#%d", text, i))
	}
	assert.Equal(t, want[1:], table(t, saved(t, book), files.Options{})[1:])
}

func TestAFormulaWithNoResultIsNoBlank(t *testing.T) {
	book := excelize.NewFile()
	require.NoError(t, book.SetSheetRow("Sheet1", "A1", &[]string{"name", "city"}))
	require.NoError(t, book.SetCellValue("Sheet1", "A2", "Acme"))
	require.NoError(t, book.SetCellFormula("Sheet1", "B2", "1+1"))
	assert.Equal(t, []string{"name|city", "Acme|failed #NO RESULT"}, table(t, saved(t, book), files.Options{}))
}
