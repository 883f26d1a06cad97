// Package remote reaches a host over SSH and starts the host side there as root.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
)

const (
	connectTimeout    = 15 * time.Second
	keepaliveInterval = 5 * time.Second
	keepaliveMisses   = 4
)

// ErrUnreachable marks a failure that another address, or a later attempt, may get past.
var ErrUnreachable = errors.New("cannot reach")

// ErrRejected marks one that trying again cannot mend, and may make worse by locking an account.
var ErrRejected = errors.New("rejected")

// rejection is an ErrRejected in its own words.
type rejection struct{ error }

func (r rejection) Unwrap() []error { return []error{r.error, ErrRejected} }

// Settings say how to reach a host. What is empty comes from the SSH configuration.
type Settings struct {
	// Host replaces the node's own names and addresses.
	Host       string
	User       string
	Port       int
	KeyFiles   []string
	Jump       string
	ConfigFile string
	// System uses the ssh program, with Args added to its command line. Builtin never does.
	System, Builtin   bool
	Args              []string
	AcceptNewHostKeys bool
	SudoPassword      string
	// Program is the binary to upload, and ProgramDir where.
	Program    string
	ProgramDir string
}

// Dialer holds what connections share.
type Dialer struct {
	// AskPassphrase is called at most once for each encrypted key.
	AskPassphrase func(keyFile string) (string, error)

	keys     keyring
	configs  sync.Map
	programs sync.Map
	// recording serialises additions to known_hosts.
	recording sync.Mutex
}

// transport runs a command line on a host. With terminal set it gets a pseudo-terminal.
type transport interface {
	start(ctx context.Context, command string, terminal bool) (*session, error)
	io.Closer
}

type session struct {
	in  io.WriteCloser
	out io.Reader
	// wait says why the session ended, if the transport knows.
	wait func() error
	kill func()
}

// Dial tries each of a node's names and addresses, the node's name first, until one answers.
// It calls alive whenever it gets further.
func (d *Dialer) Dial(ctx context.Context, settings Settings, addresses []string, alive func()) (*agent.Client, error) {
	alias := ""
	if settings.Host != "" {
		addresses = []string{settings.Host}
	} else if len(addresses) > 0 {
		alias = addresses[0]
	}
	var failures []string
	for _, address := range addresses {
		alive()
		client, err := d.dialOne(ctx, settings, address, alias, alive)
		if !errors.Is(err, ErrUnreachable) || ctx.Err() != nil {
			return client, err
		}
		failures = append(failures, strings.TrimPrefix(err.Error(), ErrUnreachable.Error()+" "))
	}
	return nil, fmt.Errorf("%w %w", ErrUnreachable,
		problem.New("the host over SSH: %s", strings.Join(failures, "; ")).Then("check that it is up; --ssh-host names another address, and --jump a bastion"))
}

// dialOne hands over to OpenSSH for what the built-in client cannot do.
func (d *Dialer) dialOne(ctx context.Context, settings Settings, address, alias string, alive func()) (*agent.Client, error) {
	if settings.System {
		return d.startOn(ctx, systemSSH{settings, address}, settings, alive)
	}
	open, _ := d.configs.LoadOrStore(settings.ConfigFile, sync.OnceValues(func() (config, error) { return openConfig(settings.ConfigFile) }))
	c, err := open.(func() (config, error))()
	if err != nil {
		return nil, err
	}
	to, err := destinationOf(ctx, c, settings, address, alias)
	if err != nil {
		return nil, err
	}
	hops, err := route(ctx, c, to, settings.KeyFiles, 0)
	if err != nil {
		return nil, err
	}
	via, err := d.connect(ctx, hops, settings.AcceptNewHostKeys)
	if err == nil {
		return d.startOn(ctx, via, settings, alive)
	}
	need, needed := errors.AsType[needsOpenSSH](err)
	openSSH, installed := c.(openSSHConfig)
	if !needed || !installed || settings.Builtin {
		return nil, err
	}
	if openSSH.cleaned != "" {
		return nil, problem.New("%s; and OpenSSH cannot take over, as the SSH configuration has a byte-order mark", problem.From(need.error).Cause).Then("save it as UTF-8 without one")
	}
	handed := Settings{ConfigFile: openSSH.file, Args: to.given.arguments(), AcceptNewHostKeys: settings.AcceptNewHostKeys}
	if !need.certain { // or each host with a wrong key would ask for a password
		handed.Args = append(handed.Args, "-o", "BatchMode=yes")
	}
	client, systemErr := d.startOn(ctx, systemSSH{handed, to.name}, settings, alive)
	if systemErr != nil && !need.certain && strings.Contains(systemErr.Error(), "Permission denied (") {
		return nil, err // which names the keys
	}
	return client, systemErr
}

func (d *Dialer) startOn(ctx context.Context, via transport, settings Settings, alive func()) (*agent.Client, error) {
	client, err := d.bootstrap(ctx, via, settings, false, alive)
	if errors.Is(err, errNeedsTerminal) {
		client, err = d.bootstrap(ctx, via, settings, true, alive)
	}
	if err != nil {
		via.Close()
	}
	return client, err
}
