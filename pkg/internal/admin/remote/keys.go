package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	sshagent "golang.org/x/crypto/ssh/agent"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/textfile"
)

// keyring loads each key file once, so that a passphrase is asked for once.
type keyring struct{ loaded sync.Map }

// login is the keys to offer a hop, and notes on them for when it takes none.
type login struct {
	signers []ssh.Signer
	notes   []string
	// unreadableKey says that a key is of a kind that only OpenSSH may know, such as a security key's.
	unreadableKey bool
	close         func()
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
	var missing []string
	certificates := slices.Clone(h.certificates)
	for _, file := range h.keyFiles {
		certificates = append(certificates, file, file+"-cert.pub")
		inAgent := func(public ssh.PublicKey) bool {
			i := slices.IndexFunc(fromAgent, func(s ssh.Signer) bool { return public != nil && sameKey(s.PublicKey(), public) })
			if i >= 0 {
				l.signers, l.notes = append(l.signers, fromAgent[i]), append(l.notes, "offered "+file+" from the agent")
				fromAgent = slices.Delete(fromAgent, i, i+1)
			}
			return i >= 0
		}
		// The file may be only the public half of a key that the agent has.
		if inAgent(publicKeyIn(file)) || inAgent(publicKeyIn(file+".pub")) {
			continue
		}
		signer, err := k.load(file, ask)
		_, encrypted := signer.(lockedKey)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, file)
		case err != nil:
			l.notes, l.unreadableKey = append(l.notes, err.Error()), true
		case inAgent(signer.PublicKey()):
		case encrypted:
			locked, l.notes = append(locked, signer), append(l.notes, "offered "+file)
		default:
			l.signers, l.notes = append(l.signers, signer), append(l.notes, "offered "+file)
		}
	}
	if len(missing) > 0 && (len(missing) == len(h.keyFiles) || len(missing) < 3) { // most of ssh's default keys never exist
		l.notes = append(l.notes, "there is no "+strings.Join(missing, ", "))
	}
	if h.on("identitiesonly") {
		fromAgent = nil
	}
	l.signers = slices.Concat(l.signers, fromAgent, locked)
	l.signers = append(certified(l.signers, certificates), l.signers...)
	return l
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// publicKeyIn is nil for a file that is absent or holds something else.
func publicKeyIn(file string) ssh.PublicKey {
	text, _ := textfile.Read(file)
	key, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(text))
	return key
}

func certified(signers []ssh.Signer, files []string) (result []ssh.Signer) {
	for _, file := range files {
		certificate, ok := publicKeyIn(file).(*ssh.Certificate)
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
