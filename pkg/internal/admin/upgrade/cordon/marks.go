// Package cordon keeps what this tool has put on one Node: the cordon, and the records that say whose it is and what is owed.
package cordon

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/problem"
)

// API reads and writes Nodes. cluster.Client says how.
type API interface {
	Node(ctx context.Context, name string) (*corev1.Node, error)
	EditNode(ctx context.Context, name string, change func(*corev1.Node, *cluster.Edit) error) (*corev1.Node, error)
}

// Marks are those of a Node as it was last read or written.
type Marks struct {
	api API
	// onSeen is called with each new sight of the Node, and onChanged when a write sets or lifts its cordon.
	onSeen, onChanged func()

	node  *corev1.Node
	run   *nodestate.Run
	owed  *nodestate.Owed
	watch *nodestate.Watch

	outOfService, taken time.Duration
	// cordonedAt is when its last cordon was set, by whoever set it. underOthersCordon runs from then to the end of an install under that.
	cordonedAt        time.Time
	underOthersCordon time.Duration
}

// New has no Node until Note gives it one.
func New(api API, onSeen, onChanged func()) *Marks {
	return &Marks{api: api, onSeen: onSeen, onChanged: onChanged}
}

// Node is nil until then.
func (m *Marks) Node() *corev1.Node { return m.node }

// Run is the record of an unfinished upgrade or rollback, or nil.
func (m *Marks) Run() *nodestate.Run { return m.run }

// Owed is the hook that has yet to succeed, or nil.
func (m *Marks) Owed() *nodestate.Owed { return m.owed }

// Watch is what a run has yet to see of a node that is back in service, or nil.
func (m *Marks) Watch() *nodestate.Watch { return m.watch }

// PackagesChanged reports whether the record says that they may have.
func (m *Marks) PackagesChanged() bool { return m.run != nil && m.run.Changed }

// MoreThanRebooted reports whether those installs have had a package to change.
func (m *Marks) MoreThanRebooted() bool { return m.PackagesChanged() && !m.run.RebootOnly }

// Note takes in a Node that has been read elsewhere.
func (m *Marks) Note(node *corev1.Node) error {
	var runErr, owedErr, watchErr error
	m.node = node
	m.run, runErr = nodestate.ReadRun(node)
	m.owed, owedErr = nodestate.ReadOwed(node)
	m.watch, watchErr = nodestate.ReadWatch(node)
	if node.Spec.Unschedulable || m.run == nil { // the MCO lifts its cordon before a run has confirmed the node
		m.cordonedAt = timeOfCordon(node)
	}
	m.onSeen()
	return cmp.Or(runErr, owedErr, watchErr)
}

// timeOfCordon is zero if the Node does not show it.
func timeOfCordon(node *corev1.Node) time.Time {
	if !node.Spec.Unschedulable { // the taint goes a moment after the cordon
		return time.Time{}
	}
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			return taint.TimeAdded.Time
		}
	}
	return time.Time{}
}

// Read asks the API server.
func (m *Marks) Read(ctx context.Context) error {
	node, err := m.api.Node(ctx, m.node.Name)
	if apierrors.IsNotFound(err) {
		return problem.New("node %s has been deleted", m.node.Name).Then("rhel-upgrade status lists the nodes")
	} else if err != nil {
		return err
	}
	return m.Note(node)
}

// Edit changes the cordon and the records in one write.
func (m *Marks) Edit(ctx context.Context, change func(*corev1.Node, *cluster.Edit) error) error {
	var outSince, othersSince time.Time
	node, err := m.api.EditNode(ctx, m.node.Name, func(node *corev1.Node, edit *cluster.Edit) error {
		if edit.Run != nil && edit.Cordoned && (!edit.Run.InPlace || edit.Run.OwnsCordon) {
			outSince = edit.Run.Started
		}
		if edit.Run != nil && edit.Run.Changed && !edit.Run.InPlace && !edit.Run.OwnsCordon {
			othersSince = m.cordonedAt
		}
		err := change(node, edit)
		if err == nil && edit.Cordoned != node.Spec.Unschedulable {
			m.onChanged()
		}
		return err
	})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	err = m.Note(node)
	if m.run == nil && !outSince.IsZero() {
		m.outOfService += time.Since(outSince)
	}
	if m.run == nil && !othersSince.IsZero() {
		m.underOthersCordon = time.Since(othersSince)
	}
	return err
}

// TakeTimeOutOfService is the run's own share of that time, since it was last taken.
func (m *Marks) TakeTimeOutOfService() (length time.Duration) {
	length, m.taken = m.outOfService-m.taken, m.outOfService
	return length
}

// TimeOutOfService counts from the cordon, also if the MCO or an admin had set that before the run came.
func (m *Marks) TimeOutOfService() time.Duration { return max(m.outOfService, m.underOthersCordon) }
