package dynamics

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// The service's metadata, as far as it is used. Fields bear the service's names.
type (
	list[T any] struct {
		Value []T `json:"value"`
	}
	label struct{ UserLocalizedLabel struct{ Label string } }
	named struct{ Value string }

	entity struct {
		MetadataID                                     string `json:"MetadataId"`
		LogicalName, EntitySetName, PrimaryIdAttribute string
		DisplayName                                    label
		IsIntersect                                    bool
		TableType, DataProviderId                      string
		Attributes                                     []attribute
		Keys                                           []entityKey
		ManyToOneRelationships                         []relationship
	}
	attribute struct {
		LogicalName, AttributeType, AttributeOf            string
		AttributeTypeName, RequiredLevel                   named
		DisplayName                                        label
		IsValidForCreate, IsValidForUpdate, IsValidForRead bool
		IsCustomAttribute, IsPrimaryName                   bool
	}
	entityKey struct {
		KeyAttributes        []string
		EntityKeyIndexStatus string
	}
	relationship struct {
		ReferencingAttribute, ReferencedEntity  string
		ReferencingEntityNavigationPropertyName string
		CascadeConfiguration                    struct{ Delete string }
	}
	// detail is what only a cast to an attribute's own type tells.
	detail struct {
		LogicalName        string
		MaxLength          int
		MinValue, MaxValue jsontext.Value
		Precision          *int
		DateTimeBehavior   named
		OptionSet          struct{ Options []option }
	}
	option struct {
		Value, State, DefaultStatus jsontext.Value
		Label                       label
	}
)

// kind is the attribute's type. The newer types all call themselves Virtual.
func (a *attribute) kind() string {
	if a.AttributeType == "Virtual" {
		return strings.TrimSuffix(a.AttributeTypeName.Value, "Type")
	}
	return a.AttributeType
}

const (
	withOptions = "&$expand=OptionSet($select=Options)"
	multiSelect = "MultiSelectPicklist"
)

// cast asks for the details of all attributes of one kind.
type cast struct{ kind, query string }

var casts = []cast{
	{"String", ",MaxLength"},
	{"Memo", ",MaxLength"},
	{"Integer", ",MinValue,MaxValue"},
	{"Decimal", ",MinValue,MaxValue,Precision"},
	{"Double", ",MinValue,MaxValue,Precision"},
	{"Money", ",MinValue,MaxValue,Precision"},
	{"DateTime", ",DateTimeBehavior"},
	{"Picklist", withOptions},
	{"State", withOptions},
	{"Status", withOptions},
	// Last, since old servers lack the type and may stop at the first failure.
	{multiSelect, withOptions},
}

// metadata is all that makes a Table.
type metadata struct {
	entity
	details map[string]detail
	// sets gives each table's name in URLs.
	sets                           map[string]string
	createMultiple, updateMultiple bool
}

func (c *connector) Tables(ctx context.Context) ([]connectors.TableName, error) {
	entities, err := c.entities(ctx, "LogicalName,EntitySetName,DisplayName")
	if err != nil {
		return nil, err
	}
	var names []connectors.TableName
	for _, e := range entities {
		if e.EntitySetName != "" {
			names = append(names, connectors.TableName{Name: e.LogicalName, Label: e.DisplayName.UserLocalizedLabel.Label})
		}
	}
	slices.SortFunc(names, func(a, b connectors.TableName) int { return strings.Compare(a.Name, b.Name) })
	return names, nil
}

func (c *connector) entities(ctx context.Context, properties string) ([]entity, error) {
	reply, err := c.get(ctx, "EntityDefinitions?$select="+properties)
	if err != nil {
		return nil, err
	}
	var entities list[entity]
	err = reply.Decode(&entities)
	return entities.Value, err
}

var logicalName = regexp.MustCompile(`^[a-z0-9_]{1,128}$`)

// Describe takes one round trip: a $batch of all its questions.
func (c *connector) Describe(ctx context.Context, name string) (*connectors.Table, error) {
	e, err := c.endpoint(ctx)
	if err != nil {
		return nil, err
	}
	unknown := connectors.Faultf(connectors.NotFound, "", "%s has no table %q", c.name, name)
	if name = strings.ToLower(name); !logicalName.MatchString(name) {
		return nil, unknown
	}
	definition := "EntityDefinitions(LogicalName='" + name + "')"
	if e.version < "8.2" {
		// These versions find a definition only by its id.
		entities, err := c.entities(ctx, "LogicalName,MetadataId")
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(entities, func(e entity) bool { return e.LogicalName == name && isGUID(e.MetadataID) })
		if i < 0 {
			return nil, unknown
		}
		definition = "EntityDefinitions(" + entities[i].MetadataID + ")"
	}

	questions := []string{
		definition + "?$expand=Attributes,Keys,ManyToOneRelationships",
		"EntityDefinitions?$select=LogicalName,EntitySetName",
	}
	for _, cast := range casts {
		questions = append(questions, definition+"/Attributes/"+namespace+cast.kind+"AttributeMetadata?$select=LogicalName"+cast.query)
	}
	if c.online {
		for _, message := range []string{createMultiple, updateMultiple} {
			filter := "sdkmessageid/name eq '" + message + "' and primaryobjecttypecode eq '" + name + "'"
			questions = append(questions, "sdkmessagefilters?$select=sdkmessagefilterid&$filter="+strings.ReplaceAll(filter, " ", "%20"))
		}
	}
	answers, err := c.getAll(ctx, e, questions)
	if err != nil {
		return nil, err
	}
	if answers[0].Status == http.StatusNotFound {
		return nil, unknown
	}
	m, err := readMetadata(answers)
	if err != nil {
		return nil, err
	}
	if m.EntitySetName == "" {
		return nil, unknown
	}
	t := m.table()
	if t.ID == nil {
		return nil, answers[0].Unusable("it names no primary key")
	}
	return t, nil
}

// getAll makes several reads in one $batch, and returns a reply for each.
func (c *connector) getAll(ctx context.Context, e *endpoint, resources []string) ([]*httpapi.Reply, error) {
	b := newBatch(e, nil)
	for _, resource := range resources {
		b.add(operation{method: http.MethodGet, resource: resource})
	}
	reply, err := c.client.Do(ctx, b.request())
	if err != nil {
		return nil, err
	}
	parts, whole := parseBatch(reply.Header.Get("Content-Type"), reply.Body)
	switch {
	case len(parts) == 0 && !reply.OK():
		return nil, c.rootFault(reply)
	case len(parts) == 0 || len(parts) > len(resources) || !whole:
		return nil, reply.Unusable("it is not a whole $batch reply")
	}
	replies := make([]*httpapi.Reply, len(resources))
	for i := range replies {
		if i < len(parts) {
			replies[i] = parts[i].reply(reply)
		} else {
			replies[i] = reply.Part(http.StatusServiceUnavailable, nil, nil)
		}
	}
	return replies, nil
}

// readMetadata reads the answers to Describe's questions.
func readMetadata(answers []*httpapi.Reply) (*metadata, error) {
	m := &metadata{details: map[string]detail{}, sets: map[string]string{}}
	if err := decode(answers[0], &m.entity); err != nil {
		return nil, err
	}
	if m.LogicalName == "" {
		return nil, answers[0].Unusable("it names no table")
	}
	var entities list[entity]
	if err := decode(answers[1], &entities); err != nil {
		return nil, err
	}
	for _, e := range entities.Value {
		m.sets[e.LogicalName] = e.EntitySetName
	}
	for i, cast := range casts {
		if !slices.ContainsFunc(m.Attributes, func(a attribute) bool { return a.kind() == cast.kind }) {
			continue
		}
		var details list[detail]
		if err := decode(answers[2+i], &details); err != nil {
			return nil, err
		}
		for _, d := range details.Value {
			m.details[d.LogicalName] = d
		}
	}
	supports := []*bool{&m.createMultiple, &m.updateMultiple}
	for i, answer := range answers[2+len(casts):] {
		var filters list[struct{}]
		// A user who may not read the list of messages can still load by $batch.
		if err := decode(answer, &filters); err != nil && answer.Status != http.StatusForbidden {
			return nil, err
		}
		*supports[i] = len(filters.Value) > 0
	}
	return m, nil
}

func decode(reply *httpapi.Reply, v any) error {
	if !reply.OK() {
		return faultOf(reply)
	}
	return reply.Decode(v)
}
