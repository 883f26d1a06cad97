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

	"rhel-upgrade/pkg/internal/problem"
)

// chain is a connection to a host, after those to its bastions.
type chain []*ssh.Client

func (c chain) Close() error {
	for _, client := range c { // the outermost first, which unblocks all that it carries
		client.Close()
	}
	return nil
}

func (d *Dialer) connect(ctx context.Context, settings Settings, name, alias string) (transport, error) {
	config, err := loadConfig(settings.ConfigFile)
	if err != nil {
		return nil, err
	}
	hops, err := config.route(settings, name, alias, 0)
	if err != nil {
		return nil, err
	}
	var clients chain
	dial := (&net.Dialer{}).DialContext
	for _, h := range hops {
		client, err := d.handshake(ctx, dial, h, settings.AcceptNewHostKeys)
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
	if err := d.verifyHostKeys(config, h, acceptNew); err != nil {
		return nil, err
	}
	dialCtx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := dial(dialCtx, "tcp", h.address)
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
		return nil, problem.New("%s refused the SSH login as %s (%s)", h.address, h.user, strings.Join(login.notes, "; ")).
			Then("check --ssh-user and --ssh-key; for GSSAPI, smart cards or passwords, %s", useSystemSSH)
	} else if err != nil && strings.Contains(err.Error(), "no common algorithm") {
		return nil, problem.New("%s: %v", h.address, err).Then("check which of its keys are in known_hosts, or %s", useSystemSSH)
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
