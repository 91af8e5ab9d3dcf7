package dynamics_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/Azure/go-ntlmssp"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// tokenPath finds the token endpoint from the challenge, as a client does.
func (o *org) tokenPath() string {
	challenge := o.get("WhoAmI", "Authorization: ").is(401).header.Get("WWW-Authenticate")
	authority := regexp.MustCompile(`authorization_uri=` + o.URL() + `(/.+/oauth2/)authorize, resource_id=` + o.URL() + `/$`).FindStringSubmatch(challenge)[1]
	if authority == "/adfs/oauth2/" {
		return authority + "token"
	}
	return authority + "v2.0/token"
}

func (o *org) login(fields ...string) reply {
	form := url.Values{"client_id": {emulator.ClientID}}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return o.send("POST", o.tokenPath(), form.Encode(), "Content-Type: application/x-www-form-urlencoded", "Authorization: ")
}

func (r reply) bearer() string {
	return "Authorization: Bearer " + r.is(200).object()["access_token"].(string)
}

func TestEntraSecretAndRefresh(t *testing.T) {
	o := online(t)
	secret := func(secret, scope string) reply {
		return o.login("grant_type", "client_credentials", "client_secret", secret, "scope", scope)
	}
	require.Contains(t, secret("wrong", o.URL()+"/.default").is(401).text, "AADSTS7000215")
	require.Contains(t, secret(emulator.ClientSecret, o.URL()).is(400).text, "AADSTS70011")
	o.get("WhoAmI", secret(emulator.ClientSecret, "https://other.example/.default").bearer()).is(401)
	token := secret(emulator.ClientSecret, o.URL()+"/.default").bearer()
	o.get("WhoAmI", token).is(200)
	o.ExpireTokens()
	o.get("WhoAmI", token).is(401)

	refresh := func(token string) reply {
		return o.login("grant_type", "refresh_token", "refresh_token", token, "scope", o.URL()+"/user_impersonation offline_access")
	}
	next := refresh(emulator.RefreshToken).is(200).object()["refresh_token"].(string)
	refresh(emulator.RefreshToken).is(400)
	o.get("WhoAmI", refresh(next).bearer()).is(200)
}

func TestEntraCertificate(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	stranger, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	certificate := &x509.Certificate{Raw: []byte("DER"), PublicKey: &key.PublicKey}
	o := listening(t, emulator.Config{Provider: "dynamics365", Certificate: certificate})
	login := func(key *rsa.PrivateKey, audience, id string) reply {
		token := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{
			"aud": audience, "iss": emulator.ClientID, "sub": emulator.ClientID, "jti": id, "exp": time.Now().Add(5 * time.Minute).Unix()})
		thumbprint := sha1.Sum(certificate.Raw)
		token.Header["x5t"] = base64.RawURLEncoding.EncodeToString(thumbprint[:])
		assertion, err := token.SignedString(key)
		require.NoError(t, err)
		return o.login("grant_type", "client_credentials", "scope", o.URL()+"/.default",
			"client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer", "client_assertion", assertion)
	}
	audience := o.URL() + o.tokenPath()
	o.get("WhoAmI", login(key, audience, "1").bearer()).is(200)
	login(key, audience, "1").is(401)
	login(key, o.URL(), "2").is(401)
	login(stranger, audience, "3").is(401)
}

func TestADFS(t *testing.T) {
	o := listening(t, emulator.Config{Provider: "dynamicscrm"})
	login := func(password, resource string) reply {
		return o.login("grant_type", "password", "username", emulator.User, "password", password, "resource", resource)
	}
	o.get("WhoAmI", login(emulator.Password, o.URL()+"/").bearer()).is(200)
	login("wrong", o.URL()+"/").is(400)
	login(emulator.Password, "").is(400)
	o.login("grant_type", "client_credentials", "client_secret", emulator.ClientSecret, "resource", o.URL()).is(400)
}

func TestNTLM(t *testing.T) {
	o := listening(t, emulator.Config{Provider: "dynamicscrm"})
	for login, want := range map[string]int{
		`EXAMPLE\loader:` + emulator.Password: 200, emulator.User + ":" + emulator.Password: 200,
		`EXAMPLE\loader:wrong`: 401, `OTHER\loader:` + emulator.Password: 401,
	} {
		for _, transport := range []http.RoundTripper{&http.Transport{}, o.Transport()} {
			o.client = &http.Client{Transport: ntlmssp.Negotiator{RoundTripper: transport}}
			o.get("WhoAmI", "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(login))).is(want)
		}
	}
}
