package rollout

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/hostconn"
	"rhel-upgrade/pkg/internal/admin/remote"
	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/common/problem"
)

// Target is a node to work on, known by its Node's name or, with that empty, by its SSH host.
type Target struct {
	Node, Host string
	SSH        remote.Settings
	// Options are the node's own, as a play's variables can differ from host to host. They may be nil.
	Options *upgrade.Options

	// conn is the last that was made for it.
	conn *hostconn.Conn
}

// Selection is the nodes that the admin chose: those named, those behind the hosts, and those that match.
type Selection struct {
	Nodes []string
	Hosts []Target
	// All, Pools and Labels match RHEL workers, and with CoreOS set CoreOS nodes too.
	All    bool
	Pools  []string
	Labels labels.Selector
	CoreOS bool
	SSH    remote.Settings
}

// NoSuchPool is a slip on the command line, not a refusal.
type NoSuchPool struct{ error }

// Targets lists them.
func (s Selection) Targets(snapshot *gate.Snapshot) ([]Target, error) {
	for _, pool := range s.Pools {
		if _, err := gate.Assess(snapshot, pool); err != nil {
			return nil, NoSuchPool{err}
		}
	}
	var names []string
	for _, name := range s.Nodes {
		names = append(names, strings.ToLower(name)) // as the kubelet registers them
	}
	for i := range snapshot.Nodes {
		if node := &snapshot.Nodes[i]; s.All || s.Pools != nil || s.Labels != nil {
			pool, disputed := snapshot.PoolOf(node)
			if pool != nil {
				disputed = []string{pool.Name}
			}
			inPool := s.Pools == nil || slices.ContainsFunc(disputed, func(name string) bool { return slices.Contains(s.Pools, name) })
			ofKind := upgrade.CheckKind(node) == nil || s.CoreOS && gate.OSOf(node) == gate.CoreOS
			if inPool && ofKind && (s.Labels == nil || s.Labels.Matches(labels.Set(node.Labels))) {
				names = append(names, node.Name)
			}
		}
	}
	targets := slices.Clone(s.Hosts)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		targets = append(targets, Target{Node: name, SSH: s.SSH})
	}
	if len(targets) == 0 {
		return nil, problem.New("no RHEL worker matches").Then("rhel-upgrade status lists the nodes")
	}
	return targets, nil
}
