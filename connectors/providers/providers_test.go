package providers_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/providers"
)

func TestEveryProviderOpensByItsNameInAnyCase(t *testing.T) {
	require.NotEmpty(t, providers.Names())
	for _, name := range providers.Names() {
		c, err := providers.New(strings.ToUpper(name), connectors.Config{URL: "http://127.0.0.1:1", AccessToken: "token"})
		require.NoError(t, err, name)
		assert.NotEmpty(t, c.Service().Name)
		c.Close()
	}
}

func TestAnUnknownProviderListsTheKnown(t *testing.T) {
	_, err := providers.Find("Dynamo")
	assert.ErrorContains(t, err, `unknown Provider "Dynamo"; use one of Dynamics365, DynamicsCRM`)
}
