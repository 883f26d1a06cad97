// Package upgrade acts on one node: it observes, asks lifecycle, acts and records.
package upgrade

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/healthcheck"
	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/admin/upgrade/cordon"
	"rhel-upgrade/pkg/internal/admin/upgrade/journal"
	"rhel-upgrade/pkg/internal/admin/upgrade/pools"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/release"
)

// Options are the admin's choices.
type Options struct {
	// To is a release to prepare for; zero is the cluster's.
	To release.Version
	// Arming says that the packages are for the MCO's reboot. A plan then shows what arm would do.
	Arming   bool
	Packages agent.PackageOptions
	// Command tells this one from the others of its change. Those that --change joins, as in a play, count as one.
	Command string
	// Rollback turns an upgrade, or its plan, into a rollback.
	Rollback        bool
	RollbackOptions agent.RollbackOptions
	// Approved holds the run to a saved plan, and Fresh resolves anew for saving one.
	Approved *approval.Plan
	Fresh    bool
	Reboot   Reboot
	// Author lacks the cluster's user, which is asked for when it is needed. A rollback that has no change yet finds the newest.
	Author hoststate.Author
	// Since leaves out the earlier entries of a history.
	Since time.Time
	// Named says that the admin has named the nodes, or the change to undo.
	Named bool
	// IgnoreUnits and IgnoreDaemonSets are patterns for what need not come back.
	IgnoreUnits, IgnoreDaemonSets []string
	// Proxy replaces the cluster's values one by one, or with PreferClusterProxy only where the cluster has no proxy.
	Proxy              agent.Proxy
	PreferClusterProxy bool
	NoTLSVerify        bool
	WaitForWorkloads   bool
	// Soak is how long canaries are watched.
	Soak            time.Duration
	TryBlockedDrain bool
	// MaxUnavailable replaces the pools' own.
	MaxUnavailable *intstr.IntOrString

	DrainTimeout, RebootTimeout, WaitTimeout, HookTimeout time.Duration
	InstallTimeout                                        hoststate.Timeout

	// Hooks has the programs for each point.
	Hooks map[string][]string
}

// Cluster is the API server. cluster.Client says what each method does.
type Cluster interface {
	Snapshot(ctx context.Context) (*gate.Snapshot, error)
	cordon.API
	Event(node, eventType, reason, message string)
	User(ctx context.Context) (string, error)

	Pulls(ctx context.Context) (*cluster.Pulls, error)
	MachineConfig(ctx context.Context, name string) ([]byte, error)

	Pods(ctx context.Context, node string) ([]corev1.Pod, error)
	ListAgain(ctx context.Context, node string, returning cluster.Returning) error
	ForgetPods(node string)
	KeptVolumes(ctx context.Context, staying []corev1.Pod) (cluster.KeptVolumes, error)
	Evictable(ctx context.Context, node string) ([]corev1.Pod, error)
	Blockers(ctx context.Context, pods []corev1.Pod) ([]noderesult.Blocker, error)
	Workloads(ctx context.Context, pods []corev1.Pod) ([]nodestate.Workload, error)
	Unrecovered(ctx context.Context, before []nodestate.Workload) ([]string, error)
	Drain(ctx context.Context, node string, returning *cluster.Returning, check cluster.DrainCheck, progress func(string)) error
}

// Host is a node's own side. hostconn.Conn says what each method does.
type Host interface {
	Expect(node *corev1.Node, outOfService bool)
	Facts(ctx context.Context) (*agent.Facts, error)
	Call(ctx context.Context, request agent.Request, result any) error
	Send(ctx context.Context, request agent.Request, result any) error
	Connected() bool
	Rest()
	Disconnect()
}

// Hooks runs the admin's programs.
type Hooks interface {
	Run(ctx context.Context, program string, env []string, output func(line string)) error
}

// Login is how the run is known to the API server.
type Login interface {
	// EndsWithin is zero unless it is known to end that soon.
	EndsWithin(ctx context.Context, needed time.Duration) time.Time
}

// Session is what the nodes of one command share.
type Session struct {
	Errand      lifecycle.Errand
	Options     Options
	Cluster     Cluster
	View        *cluster.View
	Leases      *lease.Keeper
	HealthCheck *healthcheck.Leases
	Login       Login
	// OwnPod is nil unless the run is in a pod.
	OwnPod   *OwnPod
	Hooks    Hooks
	Evidence journal.Evidence
	Progress journal.Progress
	// StopsBefore has each Node's request to stop as this run first saw it. A play hands it on from batch to batch.
	StopsBefore map[string]string
	// PlayBegan is when Ansible was started, and zero with no play.
	PlayBegan time.Time

	// chosen has the SSH host of each Node in the run.
	chosen   sync.Map
	pulls    atomic.Pointer[cluster.Pulls]
	configs  sync.Map
	counters sync.Map
	user     atomic.Pointer[string]
}

// Reading is a session on the same cluster, for an errand that changes nothing.
func (s *Session) Reading(errand lifecycle.Errand) *Session {
	return &Session{Errand: errand, Options: s.Options, Cluster: s.Cluster, View: s.View, Leases: s.Leases, Evidence: s.Evidence, Progress: s.Progress}
}

// Author asks the cluster who the admin is. Not knowing that stops nothing.
func (s *Session) Author(ctx context.Context) hoststate.Author {
	author := s.Options.Author
	if s.user.Load() == nil {
		ctx, cancel := context.WithTimeout(ctx, lastLook)
		defer cancel()
		if user, err := s.Cluster.User(ctx); err == nil {
			s.user.Store(&user)
		}
	}
	author.User = *cmp.Or(s.user.Load(), new("(unknown)"))
	return author
}

func (s *Session) readPulls(ctx context.Context) (*cluster.Pulls, error) {
	if known := s.pulls.Load(); known != nil {
		return known, nil
	}
	pulls, err := s.Cluster.Pulls(ctx)
	if err == nil {
		s.pulls.Store(pulls)
	}
	return pulls, err
}

// readConfig can keep what it reads, as a rendered config's name is the hash of its contents.
func (s *Session) readConfig(ctx context.Context, name string) ([]byte, error) {
	if known, found := s.configs.Load(name); found {
		return known.([]byte), nil
	}
	config, err := s.Cluster.MachineConfig(ctx, name)
	if err == nil {
		s.configs.Store(name, config)
	}
	return config, err
}

// Pool describes a pool to the schedule, with this run's maxUnavailable.
func (s *Session) Pool(sight *cluster.Sight, name string) schedule.Pool {
	return pools.Describe(sight.Snapshot, name, sight.Members()[name], s.Options.MaxUnavailable)
}

// WorksOn reports whether a node is one of this run's, and has been begun.
func (s *Session) WorksOn(node *corev1.Node) bool {
	_, chosen := s.chosen.Load(node.Name)
	return chosen && node.Annotations[nodestate.RunAnnotation] != ""
}

func (s *Session) counterOf(pool string) *pools.Counter {
	counter, _ := s.counters.LoadOrStore(pool, pools.NewCounter(pool, s.Options.MaxUnavailable, s.Leases, s.Cluster.Snapshot))
	return counter.(*pools.Counter)
}
