package zoho

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// maxFileBytes holds for the CSV as well as for the ZIP around it.
const maxFileBytes = 25_000_000

var errTooLarge = errors.New("the file is too large")

func (c *call) planUpload() task {
	if header := c.x.Request.Header; header.Get("feature") != "bulk-write" || header.Get("X-CRM-ORG") != c.orgID() {
		return refusal(core.JSON(http.StatusBadRequest, object{"x_error": "The feature or the X-CRM-ORG header is missing or wrong"}))
	}
	name, content, err := c.uploadedCSV()
	if errors.Is(err, errTooLarge) {
		return refusal(fail(http.StatusRequestEntityTooLarge, "FILE_TOO_LARGE", "File size too large to process"))
	} else if err != nil {
		return refusal(badRequest("INVALID_FILE_FORMAT", "invalid file format. only zip format is supported", nil))
	}
	return task{run: func() core.Response {
		file := core.Record{fieldID: nextID(c.tx), "name": name, "content": content}
		_ = c.tx.Insert(c.org.Store.Table(filesTable), file) // the id is new
		uploaded := success("file uploaded.", object{"file_id": file[fieldID], "created_time": userTime(stamp())})
		uploaded.Code = "FILE_UPLOAD_SUCCESS"
		return core.JSON(http.StatusOK, uploaded)
	}}
}

// uploadedCSV unpacks the part named "file", which must be a ZIP of one CSV.
func (c *call) uploadedCSV() (name, content string, err error) {
	if len(c.x.Body) > maxFileBytes {
		return "", "", errTooLarge
	}
	part, header, err := c.x.Request.FormFile("file")
	if err != nil {
		return "", "", err
	}
	defer part.Close()
	archive, err := zip.NewReader(part, header.Size)
	if err != nil {
		return "", "", err
	}
	if len(archive.File) != 1 || !strings.HasSuffix(archive.File[0].Name, ".csv") || !strings.HasSuffix(header.Filename, ".zip") {
		return "", "", zip.ErrFormat
	}
	if archive.File[0].UncompressedSize64 > maxFileBytes {
		return "", "", errTooLarge
	}
	entry, err := archive.File[0].Open()
	if err != nil {
		return "", "", err
	}
	defer entry.Close()
	unpacked, err := io.ReadAll(entry)
	return archive.File[0].Name, string(unpacked), err
}

// readCSV returns a file's rows, header first. As the service does, it guesses the delimiter from the header.
func readCSV(content string) ([][]string, error) {
	header, _, _ := strings.Cut(content, "\n")
	// The reader would turn a quoted CRLF into LF. It drops one CR, so each gets a second.
	parts := strings.Split(content, `"`)
	for i := 1; i < len(parts); i += 2 {
		parts[i] = strings.ReplaceAll(parts[i], "\r\n", "\r\r\n")
	}
	reader := csv.NewReader(strings.NewReader(strings.Join(parts, `"`)))
	reader.Comma = slices.MaxFunc([]rune(",;:|"), func(a, b rune) int {
		return strings.Count(header, string(a)) - strings.Count(header, string(b))
	})
	rows, err := reader.ReadAll()
	if err == nil && len(rows) == 0 {
		err = io.ErrUnexpectedEOF
	}
	return rows, err
}

func zipCSV(name string, rows [][]string) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	entry, err := archive.Create(name)
	if err == nil {
		err = errors.Join(csv.NewWriter(entry).WriteAll(rows), archive.Close())
	}
	return packed.Bytes(), err
}
