package upgrade

import (
	"context"
	"sync"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/release"
	"rhel-upgrade/pkg/internal/remote"
)

// Command is what the admin asked for.
type Command string

// The commands that work on nodes.
const (
	CommandUpgrade Command = "upgrade"
	CommandPlan    Command = "plan"
	CommandStage   Command = "stage"
	CommandArm     Command = "arm"
	CommandDisarm  Command = "disarm"
	CommandVerify  Command = "verify"
	CommandRepair  Command = "repair"
)

// Options are the admin's choices.
type Options struct {
	// To is a release to prepare for; zero is the cluster's.
	To       release.Minor
	Packages agent.PackageOptions
	// Proxy replaces the cluster's values one by one, or with PreferClusterProxy only where the cluster has no proxy.
	Proxy              agent.Proxy
	PreferClusterProxy bool
	NoTLSVerify        bool
	TryBlockedDrain    bool

	DrainTimeout, RebootTimeout, WaitTimeout time.Duration

	Hooks       map[string][]string
	HookEnv     []string
	Until       string
	EvidenceDir string
}

// Budget shares out the places in the pools' disruption budgets.
type Budget interface {
	// Await waits until a place looks free and it is the node's turn.
	Await(ctx context.Context, n *Node) error
	// Take calls cordon if the place is really free, and back if the pool then turns out to be over its budget.
	Take(ctx context.Context, n *Node, cordon, back func() error) (bool, error)
	// Leave gives up the node's place, or its turn.
	Leave(n *Node)
	// Includes reports whether a node is among those that this run works on.
	Includes(name string) bool
}

// Session is what the nodes of one command share.
type Session struct {
	Command  Command
	Options  Options
	Cluster  *cluster.Client
	View     *cluster.View
	Dialer   *remote.Dialer
	Budget   Budget
	Progress Progress

	// Interrupted ends at the first Ctrl-C. Closed also ends when no more nodes may start.
	Interrupted, Closed context.Context

	reading sync.Mutex
	pulls   *cluster.Pulls
	configs map[string][]byte
}

func (s *Session) readPulls(ctx context.Context) (_ *cluster.Pulls, err error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.pulls == nil {
		s.pulls, err = s.Cluster.Pulls(ctx)
	}
	return s.pulls, err
}

// readConfig can keep what it reads, as a rendered config's name is the hash of its contents.
func (s *Session) readConfig(ctx context.Context, name string) ([]byte, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.configs[name] == nil {
		config, err := s.Cluster.MachineConfig(ctx, name)
		if err != nil {
			return nil, err
		}
		if s.configs == nil {
			s.configs = map[string][]byte{}
		}
		s.configs[name] = config
	}
	return s.configs[name], nil
}
