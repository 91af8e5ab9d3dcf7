package query

// IsCRMSchema reports whether a schema, which may be empty, can name the CRM.
func IsCRMSchema(name string) bool { return name == "" || hasName(crmSchemas, name) }
