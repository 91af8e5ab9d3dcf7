package driver_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver"
)

func TestParseDSN(t *testing.T) {
	cfg, err := driver.ParseDSN(` provider = dynamics 365 ;; ServiceUri=https://acme.example;OAuth_Client_Id=id;
		Secret=" a;""b"" ";Password='it''s';Access Token=abc==;ROWS PER OPERATION=500;ThreadCount=20;Timeout=60;Timeout=1.5;
		Max Collections Retries=0;Use Bulk Mode=Yes;Job Submission Mode=sequential;Bulk Method=BATCH;Use Bulk API=false;Date Order=dmy;Workers=2;Workers=`)
	require.NoError(t, err)
	assert.Equal(t, driver.Config{
		Provider: "Dynamics365", URL: "https://acme.example", ClientID: "id", ClientSecret: ` a;"b" `, Password: "it's", AccessToken: "abc==",
		LoaderBatchSize: 500, Parallelism: 20, Timeout: 1500 * time.Millisecond, MaxRetries: new(0), LoadOption: driver.BulkLoad,
		Sequential: true, BulkMethod: connectors.Batch, UseBulkAPI: new(false), DateOrder: "DMY",
	}, cfg)
}

func TestEachStatedDefaultIsAccepted(t *testing.T) {
	for _, s := range driver.Settings() {
		for _, name := range append(s.Aliases, s.Name) {
			value, _, _ := strings.Cut(strings.TrimPrefix(s.Default, "per service"), ";")
			_, err := driver.ParseDSN(name + "=" + value + ";Provider=Zoho")
			assert.NoError(t, err, name)
			assert.Contains(t, driver.SettingsHelp(), name)
		}
	}
}

var badDSNs = map[string]string{
	"Url=x":                                 "no Provider",
	"Provider=Sugar":                        "Salesforce",
	"Loader Bach Size=5":                    `"Loader Bach Size"; did you mean "Loader Batch Size"`,
	"Colour=red":                            `unknown key "Colour"`,
	"Linked Source=x":                       "no meaning here",
	"Thread Count=65":                       "from 0 to 64",
	"Timeout=0":                             "above 0",
	"Timeout=NaN":                           "above 0",
	"Dry Run=maybe":                         "true or false",
	"Time Zone=Mars/Base":                   "Europe/Berlin",
	"Password=hunter;hunter":                "after Password",
	"Password=hunter;hunter=x":              "needs quotes",
	"Password=hunter;Timout=5":              `did you mean "Timeout"`,
	"Password hunter=x":                     "unknown key",
	`Password="hunter`:                      "no closing quote",
	`Password="a"hunter"`:                   "follows the closing quote",
	"Client Id=x Client Secret=hunter":      "semicolon is missing",
	"Workers=2 Pasword=hunter":              "whole number",
	"https://me:hunter@acme.example/?a=b":   "unknown key",
	"Url=" + strings.Repeat("hunter", 2e+4): "64 KiB",
}

func TestDSNErrorsNameTheCureAndNoSecret(t *testing.T) {
	for dsn, want := range badDSNs {
		_, err := driver.ParseDSN(dsn)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter")
	}
}

func TestConfigShowsNoSecret(t *testing.T) {
	cfg := driver.Config{Provider: "Zoho", URL: "https://me:hunter@acme.example", ClientSecret: "hunter", RefreshToken: "hunter", AccessToken: "hunter",
		Certificate: "hunter", PrivateKey: "hunter", Password: "hunter", TokenCommand: "login --key hunter"}
	var logged bytes.Buffer
	slog.New(slog.NewJSONHandler(&logged, nil)).Info("", "config", cfg)
	shown := fmt.Sprintf("%v %+v %#v %v %s", cfg, cfg, cfg, &cfg, &logged)
	assert.NotContains(t, shown, "hunter")
	assert.Equal(t, 5, strings.Count(shown, "Provider=Zoho;"))
}

func TestConfigMeetsTheSameRules(t *testing.T) {
	cfg := driver.Config{Provider: "hubspot", AccessToken: "token", TimeZone: time.FixedZone("mine", 60)}
	client, err := driver.NewClient(cfg)
	require.NoError(t, err)
	assert.Same(t, cfg.TimeZone, client.Config().TimeZone)
	require.NoError(t, client.Close())

	cfg.LogLevel = 3
	_, err = driver.NewClient(cfg)
	assert.ErrorContains(t, err, "Log Level takes")
}

// FuzzDSN checks that printing and parsing settle on one form, and that any
// text survives as a quoted secret.
func FuzzDSN(f *testing.F) {
	f.Add(`Provider=Zoho;User=" a;'b""";Settle Time=0;Time Zone=-03:30;Max Errors=-1;Use Bulk Mode=no;Url=a://b@c`)
	for dsn := range badDSNs {
		f.Add(dsn[:min(len(dsn), 80)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 10_000 {
			t.Skip("printed, it might pass the limit of length")
		}
		if cfg, err := driver.ParseDSN(text); err == nil {
			again, err := driver.ParseDSN(cfg.String())
			require.NoError(t, err)
			require.Equal(t, cfg.String(), again.String())
		}
		cfg, err := driver.ParseDSN(`Password="` + strings.ReplaceAll(text, `"`, `""`) + `";Provider=Zoho`)
		require.NoError(t, err)
		require.Equal(t, text, cfg.Password)
	})
}
