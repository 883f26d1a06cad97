// Package pki makes a lab's keys and certificates.
package pki

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"golang.org/x/crypto/ssh"
)

// Pair is a certificate and its key, in PEM.
type Pair struct {
	Cert, Key string
	cert      *x509.Certificate
	key       *ecdsa.PrivateKey
}

// NewCA makes a certificate authority.
func NewCA(name string) Pair {
	return Pair{}.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name},
		IsCA:    true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign,
	})
}

// Issue makes a certificate for a client of that name and group, and for a server at those hosts.
func (ca Pair) Issue(name, group string, hosts ...string) Pair {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: []string{group}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return ca.sign(template)
}

func (ca Pair) sign(template *x509.Certificate) Pair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if ca.cert == nil {
		ca.cert, ca.key = template, key
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	der := must(x509.CreateCertificate(rand.Reader, template, ca.cert, &key.PublicKey, ca.key))
	return Pair{
		Cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		Key:  string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))})),
		cert: must(x509.ParseCertificate(der)), key: key,
	}
}

// SSHKey is a key in OpenSSH's formats.
type SSHKey struct{ Private, Public string }

// NewSSHKey makes an Ed25519 key.
func NewSSHKey() SSHKey {
	_, private, err := ed25519.GenerateKey(rand.Reader)
	return SSHKey{
		Private: string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(must(private, err), "")))),
		Public:  string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(private.Public())))),
	}
}

// must is for calls that depend on nothing but this file.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
