package zoho

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const maxMappings = 200

// jobSpec is the body that creates a Bulk Write job.
type jobSpec struct {
	Operation   string        `json:"operation"`
	Encoding    string        `json:"character_encoding"`
	IgnoreEmpty bool          `json:"ignore_empty"`
	Resource    []jobResource `json:"resource"`
}

type jobResource struct {
	Type   string `json:"type"`
	Module struct {
		Name string `json:"api_name"`
	} `json:"module"`
	FileID      string    `json:"file_id"`
	FileNames   []string  `json:"file_names"`
	FindBy      string    `json:"find_by"`
	IgnoreEmpty bool      `json:"ignore_empty"`
	Mappings    []mapping `json:"field_mappings"`
}

type mapping struct {
	Name   string `json:"api_name"`
	Index  *int   `json:"index"`
	FindBy string `json:"find_by"`
	Format string `json:"format"`
}

// keepsBlanks needs ignore_empty in both places, as Zoho's sources disagree on which it reads.
func (s *jobSpec) keepsBlanks() bool { return s.IgnoreEmpty && s.Resource[0].IgnoreEmpty }

// The patterns known to work name no zone, so times are read in the API user's.
var (
	datePattern = regexp.MustCompile(`^(yyyy[-/.]MM[-/.]dd|MM[-/.]dd[-/.]yyyy|dd[-/.]MM[-/.]yyyy)( HH:mm:ss)?$`)
	toLayout    = strings.NewReplacer("yyyy", "2006", "MM", "01", "dd", "02", "HH", "15", "mm", "04", "ss", "05")
)

func (m mapping) layout(f *core.Column) string {
	if f.Type == core.Date {
		return toLayout.Replace(cmp.Or(m.Format, "MM/dd/yyyy"))
	}
	return toLayout.Replace(cmp.Or(m.Format, "MM/dd/yyyy HH:mm:ss"))
}

func jobProblem(code, name string) *outcome {
	return problem(code, strings.ToLower(strings.ReplaceAll(code, "_", " ")), object{"api_name": name})
}

// checkJob checks a job with one resource against the module and the file, which may each be nil.
func (c *call) checkJob(spec *jobSpec, file core.Record, rows [][]string) *outcome {
	resource := spec.Resource[0]
	mapped := func(name string) bool {
		return slices.ContainsFunc(resource.Mappings, func(m mapping) bool { return m.Name == name })
	}
	switch {
	case !slices.Contains([]string{"insert", "update", "upsert"}, spec.Operation):
		return invalidData("operation")
	case cmp.Or(spec.Encoding, "UTF-8") != "UTF-8":
		return invalidData("character_encoding")
	case resource.Type != "data":
		return invalidData("type")
	case c.t == nil:
		return jobProblem("MODULE_NOT_AVAILABLE", resource.Module.Name)
	case file == nil:
		return jobProblem("INVALID_FILE_ID", "file_id")
	case !slices.Contains(resource.FileNames, file["name"]):
		return mandatoryNotFound("file_names")
	case rows == nil:
		return jobProblem("FILE_NOT_SUPPORTED", "file_id")
	case len(resource.Mappings) == 0:
		return mandatoryNotFound("field_mappings")
	case len(resource.Mappings) > maxMappings:
		return jobProblem("HEADER_LIMIT_EXCEEDED", "field_mappings")
	case resource.FindBy == "" && spec.Operation != "insert":
		return mandatoryNotFound("find_by")
	case resource.FindBy != "" && (!isKey(c.t, resource.FindBy) || !mapped(resource.FindBy)):
		return jobProblem("INVALID_FIELD", resource.FindBy)
	}
	for _, f := range c.t.Columns {
		if f.Required && spec.Operation != "update" && !mapped(f.Name) {
			return jobProblem("MANDATORY_FIELDS_NOT_MAPPED", f.Name)
		}
	}
	for _, m := range resource.Mappings {
		if bad := c.checkMapping(m, resource.FindBy, len(rows[0])); bad != nil {
			return bad
		}
	}
	return nil
}

func (c *call) checkMapping(m mapping, key string, columns int) *outcome {
	switch f := field(c.t, m.Name); {
	case f == nil || f.ReadOnly && m.Name != key:
		return jobProblem("INVALID_FIELD", m.Name)
	case m.Index == nil || *m.Index < 0 || *m.Index >= columns:
		return jobProblem("COLUMN_INDEX_NOT_FOUND", m.Name)
	case f.Type == core.Lookup && m.FindBy == "":
		return mandatoryNotFound("find_by")
	case f.Type == core.Lookup && !isKey(c.target(f), m.FindBy):
		return jobProblem("INVALID_FIELD", m.FindBy)
	case m.Format != "" && !datePattern.MatchString(m.Format):
		return jobProblem("INVALID_FORMAT", m.Name)
	}
	return nil
}
