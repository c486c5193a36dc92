package deploy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	token    = "a-token"
	password = "a-password"
)

// credentials returns a directory with the files that the examples expect in
// CREDENTIALS_DIRECTORY. The certificate is for 127.0.0.1, and is its own authority.
func credentials(t *testing.T) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}))

	dir := t.TempDir()
	for name, text := range map[string]string{
		"ca.pem":   cert,
		"cert.pem": cert,
		"key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
		"token":    token + "\n", // as an editor leaves it
		"password": password + "\n",
	} {
		write(t, filepath.Join(dir, name), text)
	}
	return dir
}
