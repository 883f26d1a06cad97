package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"rhel-upgrade/pkg/internal/common/problem"
)

// chain is a connection to a host, after those to its bastions.
type chain []*ssh.Client

func (c chain) Close() error {
	for _, client := range c { // the outermost first, which unblocks all that it carries
		client.Close()
	}
	return nil
}

// needsOpenSSH is a failure of the built-in client that OpenSSH may not have.
type needsOpenSSH struct {
	error
	// certain is false if it may equally be a wrong key.
	certain bool
}

func (e needsOpenSSH) Unwrap() error { return e.error }

const useSystemSSH = "use OpenSSH itself, with --ssh=system"

func (d *Dialer) connect(ctx context.Context, hops []hop, acceptNew bool) (transport, error) {
	for _, h := range hops {
		if h.foreign != "" {
			return nil, needsOpenSSH{problem.New("the SSH configuration for %s has %s, which the built-in client cannot follow", h.address, h.foreign).Then(useSystemSSH), true}
		}
	}
	var clients chain
	dial := (&net.Dialer{}).DialContext
	for _, h := range hops {
		client, err := d.handshake(ctx, dial, h, acceptNew)
		if err != nil {
			clients.Close()
			return nil, err
		}
		clients, dial = append(clients, client), client.DialContext
	}
	go keepAlive(slices.Clone(clients))
	return clients, nil
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

func (d *Dialer) handshake(ctx context.Context, dial dialFunc, h hop, acceptNew bool) (*ssh.Client, error) {
	config := &ssh.ClientConfig{User: h.user}
	for keyword, allowed := range map[string]*[]string{"ciphers": &config.Ciphers, "kexalgorithms": &config.KeyExchanges, "macs": &config.MACs} {
		if list := h.get(keyword); list != "" {
			*allowed = strings.Split(list, ",")
		}
	}
	if err := d.verifyHostKeys(config, h, acceptNew); err != nil {
		return nil, needsOpenSSH{err, true} // which passes over a line that it cannot read
	}
	dialCtx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := dial(dialCtx, "tcp"+map[string]string{"inet": "4", "inet6": "6"}[h.get("addressfamily")], h.address)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrUnreachable, h.address, err)
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	// The deadline ends with the key exchange, as a person may then be typing a passphrase.
	silent := time.AfterFunc(connectTimeout, func() { conn.Close() })
	defer silent.Stop()
	login := d.keys.login(h, d.AskPassphrase)
	defer login.close()
	config.Auth = []ssh.AuthMethod{ssh.PublicKeysCallback(func() ([]ssh.Signer, error) {
		silent.Stop()
		return login.signers, nil
	})}

	secured, channels, requests, err := ssh.NewClientConn(conn, h.address, config)
	if known, ok := errors.AsType[rejection](err); ok {
		return nil, known
	} else if known, ok := errors.AsType[*problem.Problem](err); ok {
		return nil, known
	} else if err != nil && (strings.Contains(err.Error(), "unable to authenticate") || strings.Contains(err.Error(), "authentication failures")) {
		err = problem.New("%s refused the SSH login as %s (%s)", h.address, h.user, strings.Join(login.notes, "; ")).
			Then("check --ssh-user and --ssh-key; for a password, %s", useSystemSSH)
		if h.hasOtherLogins() || login.unreadableKey {
			err = needsOpenSSH{error: err}
		}
		return nil, err
	} else if err != nil && strings.Contains(err.Error(), "no common algorithm") {
		return nil, needsOpenSSH{problem.New("%s: %v", h.address, err).Then("check which of its keys are in known_hosts, or %s", useSystemSSH), true}
	} else if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrUnreachable, h.address, err)
	}
	return ssh.NewClient(secured, channels, requests), nil
}

// keepAlive keeps firewalls from dropping a quiet connection, and ends one whose host is gone.
func keepAlive(c chain) {
	defer c.Close()
	for {
		time.Sleep(keepaliveInterval)
		unanswered := time.AfterFunc(keepaliveMisses*keepaliveInterval, func() { c.Close() })
		_, _, err := c[len(c)-1].SendRequest("keepalive@openssh.com", true, nil)
		unanswered.Stop()
		if err != nil {
			return
		}
	}
}

func (c chain) start(_ context.Context, command string, terminal bool) (*session, error) {
	s, err := c[len(c)-1].NewSession()
	if err != nil {
		return nil, fmt.Errorf("%w the host: %w", ErrUnreachable, err)
	}
	in, inErr := s.StdinPipe()
	out, outErr := s.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil && terminal {
		err = s.RequestPty("dumb", 24, 200, ssh.TerminalModes{ssh.ECHO: 0})
	}
	if err == nil {
		err = s.Start(command)
	}
	if err != nil {
		return nil, fmt.Errorf("%w a shell on the host: %w", ErrUnreachable, err)
	}
	return &session{in: in, out: out, wait: func() error { return nil }, kill: func() { s.Close() }}, nil
}
