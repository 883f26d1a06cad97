package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"
	sshagent "golang.org/x/crypto/ssh/agent"

	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/textfile"
)

// keyring loads each key file once, so that a passphrase is asked for once.
type keyring struct{ loaded sync.Map }

// login is the keys to offer a hop, and notes on them for when it takes none.
type login struct {
	signers []ssh.Signer
	notes   []string
	close   func()
}

func (k *keyring) login(h hop, ask func(string) (string, error)) login {
	l := login{close: func() {}}
	var fromAgent []ssh.Signer
	if conn, err := net.Dial("unix", h.agentSocket); err == nil {
		l.close = func() { conn.Close() }
		fromAgent, _ = sshagent.NewClient(conn).Signers()
		l.notes = append(l.notes, fmt.Sprintf("the agent has %d keys", len(fromAgent)))
	}
	// Named keys go first, since a server hangs up after a few wrong ones; those that need a passphrase go last.
	var locked []ssh.Signer
	certificates := slices.Clone(h.certificates)
	for _, file := range h.keyFiles {
		certificates = append(certificates, file+"-cert.pub")
		signer, err := k.load(file, ask)
		if err != nil {
			l.notes = append(l.notes, err.Error())
			continue
		}
		l.notes = append(l.notes, "offered "+file)
		if i := slices.IndexFunc(fromAgent, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), signer.PublicKey()) }); i >= 0 {
			l.signers, fromAgent = append(l.signers, fromAgent[i]), slices.Delete(fromAgent, i, i+1)
		} else if _, encrypted := signer.(lockedKey); encrypted {
			locked = append(locked, signer)
		} else {
			l.signers = append(l.signers, signer)
		}
	}
	if h.identitiesOnly {
		fromAgent = nil
	}
	l.signers = slices.Concat(l.signers, fromAgent, locked)
	l.signers = append(certified(l.signers, certificates), l.signers...)
	return l
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func certified(signers []ssh.Signer, files []string) (result []ssh.Signer) {
	for _, file := range files {
		data, _ := os.ReadFile(file) // most keys have no certificate
		key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
		certificate, ok := key.(*ssh.Certificate)
		for _, signer := range signers {
			if ok && sameKey(certificate.Key, signer.PublicKey()) {
				if withCertificate, err := ssh.NewCertSigner(certificate, signer); err == nil {
					result = append(result, withCertificate)
				}
			}
		}
	}
	return result
}

func (k *keyring) load(file string, ask func(string) (string, error)) (ssh.Signer, error) {
	load, _ := k.loaded.LoadOrStore(file, sync.OnceValues(func() (ssh.Signer, error) {
		text, err := textfile.Read(file)
		if err != nil {
			return nil, err
		}
		signer, err := ssh.ParsePrivateKey([]byte(text))
		encrypted, ok := errors.AsType[*ssh.PassphraseMissingError](err)
		if err != nil && !ok {
			return nil, fmt.Errorf("%s: %w", file, err)
		} else if !ok {
			return signer, nil
		}
		unlock := sync.OnceValues(func() (ssh.Signer, error) {
			passphrase, err := ask(file)
			if err == nil {
				signer, err = ssh.ParsePrivateKeyWithPassphrase([]byte(text), []byte(passphrase))
			}
			if err != nil {
				return nil, problem.New("cannot unlock the key %s: %v", file, err).Then("add it to ssh-agent, or give its passphrase")
			}
			return signer, nil
		})
		if encrypted.PublicKey == nil { // the old PEM format hides the public half too
			return unlock()
		}
		return lockedKey{encrypted.PublicKey, unlock}, nil
	}))
	return load.(func() (ssh.Signer, error))()
}

// lockedKey asks for its passphrase only once a server has agreed to the key.
type lockedKey struct {
	public ssh.PublicKey
	unlock func() (ssh.Signer, error)
}

func (k lockedKey) PublicKey() ssh.PublicKey { return k.public }

func (k lockedKey) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return k.SignWithAlgorithm(random, data, "")
}

func (k lockedKey) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := k.unlock()
	if err != nil {
		return nil, err
	}
	return signer.(ssh.AlgorithmSigner).SignWithAlgorithm(random, data, algorithm)
}
