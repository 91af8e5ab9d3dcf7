package httpapi

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

// PrivateKey reads an RSA key from the value of a setting: PEM text, or the
// path of a file of it.
func PrivateKey(setting, value string) (*rsa.PrivateKey, error) {
	blocks, err := pemBlocks(setting, value, "PRIVATE KEY")
	if err != nil {
		return nil, err
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM(pem.EncodeToMemory(blocks[0]))
	if err != nil {
		return nil, fmt.Errorf("%s must hold an RSA key without a passphrase; `openssl rsa -in KEY` removes one", setting)
	}
	return key, nil
}

// Certificate reads, from a setting as PrivateKey does, the certificate of key.
func Certificate(setting, value string, key *rsa.PrivateKey) (*x509.Certificate, error) {
	blocks, err := pemBlocks(setting, value, "CERTIFICATE")
	if err != nil {
		return nil, err
	}
	for _, block := range blocks {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil && key.PublicKey.Equal(cert.PublicKey) {
			return cert, nil
		}
	}
	return nil, fmt.Errorf("%s holds no certificate that belongs to the private key", setting)
}

// pemBlocks returns at least one block whose type ends in kind.
func pemBlocks(setting, value, kind string) ([]*pem.Block, error) {
	// Text that went through an environment variable often spells its line breaks.
	data := []byte(strings.ReplaceAll(value, `\n`, "\n"))
	if !strings.Contains(value, "-----BEGIN") {
		var err error
		if data, err = os.ReadFile(value); err != nil {
			// The value may be a key that lost its first line, so it is not quoted.
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err
			}
			return nil, fmt.Errorf("%s is neither PEM text nor a readable file: %w", setting, err)
		}
	}
	var blocks []*pem.Block
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, kind) {
			blocks = append(blocks, block)
		}
	}
	if len(blocks) == 0 {
		return nil, fmt.Errorf("%s holds no %s in PEM form; `openssl pkcs12 -nodes -in FILE.pfx` converts a .pfx file", setting, strings.ToLower(kind))
	}
	return blocks, nil
}
