package dynamics

import (
	"bytes"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/md4" //nolint:staticcheck // NTLM is defined on MD4.
	"golang.org/x/text/encoding/unicode"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// The user's Windows account. core.User, with no domain, names it too.
const ntlmDomain, ntlmUser = "EXAMPLE", "loader"

const ntlmSignature = "NTLMSSP\x00"

var utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)

// ntlm is the server's side of NTLMv2. It authenticates a connection, known by its remote address.
// In memory there are no connections, so every request needs its own handshake.
type ntlm struct {
	mu          sync.Mutex
	challenges  map[[8]byte]string // those not yet answered, and the connection of each
	connections map[string]bool
}

// step takes a request's Authorization. It returns a challenge to send, or whether the request may pass.
func (n *ntlm) step(connection, scheme, credential string) (challenge string, ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if scheme == "" {
		return "", n.connections[connection]
	}
	delete(n.connections, connection)
	message, err := base64.StdEncoding.DecodeString(credential)
	if err != nil || scheme != "NTLM" && scheme != "Negotiate" || len(message) < 12 || !bytes.HasPrefix(message, []byte(ntlmSignature)) {
		return "", false
	}
	if message[8] == 1 {
		var nonce [8]byte
		_, _ = rand.Read(nonce[:])
		n.challenges[nonce] = connection
		return base64.StdEncoding.EncodeToString(challengeMessage(nonce)), false
	}
	for nonce, asked := range n.challenges {
		if asked == connection && message[8] == 3 && proves(message, nonce) {
			delete(n.challenges, nonce)
			n.connections[connection] = connection != ""
			return "", true
		}
	}
	return "", false
}

func challengeMessage(nonce [8]byte) []byte {
	const headerSize = 48
	const flags = 0x1 | 0x4 | 0x200 | 0x10000 | 0x80000 | 0x800000 // Unicode, target, NTLM, domain, extended security, target info
	name, le := wide(ntlmDomain), binary.LittleEndian
	info := slices.Concat([]byte{2, 0, byte(len(name)), 0}, name, []byte{0, 0, 0, 0}) // the NetBIOS domain, then the end
	field := func(content []byte, offset int) []byte {
		return le.AppendUint32([]byte{byte(len(content)), 0, byte(len(content)), 0}, uint32(offset))
	}
	return slices.Concat(le.AppendUint32([]byte(ntlmSignature), 2), field(name, headerSize), le.AppendUint32(nil, flags),
		nonce[:], make([]byte, 8), field(info, headerSize+len(name)), name, info)
}

// proves reports whether an authenticate message answers the nonce with the user's password.
func proves(message []byte, nonce [8]byte) bool {
	if len(message) < 52 {
		return false
	}
	field := func(at int) []byte {
		length, offset := int(binary.LittleEndian.Uint16(message[at:])), int(binary.LittleEndian.Uint32(message[at+4:]))
		if offset+length > len(message) {
			return nil
		}
		return message[offset : offset+length]
	}
	response, domain, user := field(20), narrow(field(28)), narrow(field(36))
	known := domain == "" && strings.EqualFold(user, core.User) || strings.EqualFold(domain, ntlmDomain) && strings.EqualFold(user, ntlmUser)
	if !known || len(response) <= 24 { // 24 bytes would be NTLMv1
		return false
	}
	password := md4.New()
	password.Write(wide(core.Password))
	key := hmacMD5(password.Sum(nil), wide(strings.ToUpper(user)+domain))
	return hmac.Equal(response[:16], hmacMD5(key, slices.Concat(nonce[:], response[16:])))
}

func hmacMD5(key, data []byte) []byte {
	mac := hmac.New(md5.New, key)
	mac.Write(data)
	return mac.Sum(nil)
}

func wide(s string) []byte {
	encoded, _ := utf16LE.NewEncoder().Bytes([]byte(s))
	return encoded
}

func narrow(b []byte) string {
	decoded, _ := utf16LE.NewDecoder().Bytes(b)
	return string(decoded)
}
