package gate

import (
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"rhel-upgrade/pkg/internal/common/release"
)

const (
	masterPool = "master"
	workerPool = "worker"

	masterBeatsCustomFrom release.Minor = 14
)

// PoolOf returns the pool that manages a node, as the Machine Config Operator
// decides it. If the operator would refuse to choose, pool is nil and disputed
// names the pools that claim the node. A Windows node has neither.
func (s *Snapshot) PoolOf(node *corev1.Node) (pool *mcfgv1.MachineConfigPool, disputed []string) {
	return newMembership(s).poolOf(node)
}

// Members returns the nodes of each pool, by the pool's name. They are the snapshot's own.
func (s *Snapshot) Members() map[string][]*corev1.Node {
	membership, members := newMembership(s), map[string][]*corev1.Node{}
	for i := range s.Nodes {
		if pool, _ := membership.poolOf(&s.Nodes[i]); pool != nil {
			members[pool.Name] = append(members[pool.Name], &s.Nodes[i])
		}
	}
	return members
}

// membership holds the pools' selectors, compiled once for all nodes.
type membership struct {
	pools             []mcfgv1.MachineConfigPool
	selectors         []labels.Selector
	masterBeatsCustom bool
}

func newMembership(s *Snapshot) membership {
	minor, err := release.ParseMinor(s.Release())
	m := membership{pools: s.Pools, masterBeatsCustom: err != nil || minor >= masterBeatsCustomFrom}
	for i := range s.Pools {
		selector, err := metav1.LabelSelectorAsSelector(s.Pools[i].Spec.NodeSelector)
		if err != nil || selector.Empty() {
			selector = labels.Nothing()
		}
		m.selectors = append(m.selectors, selector)
	}
	return m
}

func (m membership) poolOf(node *corev1.Node) (*mcfgv1.MachineConfigPool, []string) {
	if OSOf(node) == Windows {
		return nil, nil
	}
	var master, worker, custom *mcfgv1.MachineConfigPool
	var claims []string
	for i, selector := range m.selectors {
		if !selector.Matches(labels.Set(node.Labels)) {
			continue
		}
		switch pool := &m.pools[i]; pool.Name {
		case masterPool:
			master = pool
		case workerPool:
			worker = pool
		default:
			custom = pool
			claims = append(claims, pool.Name)
		}
	}
	switch {
	case len(claims) > 1, custom != nil && master != nil && !m.masterBeatsCustom:
		if master != nil {
			claims = append(claims, masterPool)
		}
		slices.Sort(claims)
		return nil, claims
	case master != nil:
		return master, nil
	case custom != nil:
		return custom, nil
	}
	return worker, nil
}
