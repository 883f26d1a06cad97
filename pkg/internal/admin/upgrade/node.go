package upgrade

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/upgrade/cordon"
	"rhel-upgrade/pkg/internal/admin/upgrade/health"
	"rhel-upgrade/pkg/internal/admin/upgrade/journal"
	"rhel-upgrade/pkg/internal/admin/upgrade/permit"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Node is one node on its way through an errand. But for Allow, its methods serve one goroutine at a time.
type Node struct {
	*Session
	// Options are the session's, unless the node has been given its own.
	Options Options
	Result  noderesult.Result

	host    Host
	permit  permit.Holder
	journal *journal.Journal
	marks   *cordon.Marks
	checks  health.Checks

	lease lifecycle.Lease
	lock  *lease.Lock
	// holder is the other run that had the Lease when this one asked.
	holder string

	// facts are the host's as this run last heard them. watched is how the watch showed the Node at the last observation.
	facts      *agent.Facts
	watched    outline
	observedAt time.Time

	job   agent.Job
	known knowledge

	// What this run has done, which no new look undoes.
	tookOut, returned, repaired bool
	// installed says that it was returned after an install, and not merely from a drain. That may have been a reboot alone.
	installed, installedPackages bool
	// soakServed is what the Node's record said of a soak that this run has seen to its end.
	soakServed    nodestate.Watch
	wantsEvidence bool
	// badInstall says that it has failed with an install in it, or behind it.
	badInstall bool
	bounced    time.Time
	// heldSince is when a neighbour first kept the node from its turn.
	heldSince time.Time
	// progress is when the rollout last saw the node's pool move. It is written while the node is at work.
	progress atomic.Pointer[time.Time]
	visits   map[lifecycle.State]int
	// rebootReasons are those that the host found only after its plan.
	rebootReasons []string
	// performed is the outcome of a one-shot errand.
	performed noderesult.Outcome
	// setback is the result of an upgrade that has failed and is being rolled back.
	setback *noderesult.Result
}

// NewNode is for a Node, or with an empty name for whichever Node the SSH host is.
func (s *Session) NewNode(name, sshHost string, own *Options, connect func(progress func(string)) Host) *Node {
	n := &Node{
		Session: s,
		Options: s.optionsOfNode(own),
		Result:  noderesult.Result{Node: name, Host: sshHost},
		job:     agent.Job{Rollback: s.Options.Rollback},
		visits:  map[lifecycle.State]int{},
	}
	n.journal = journal.New(&n.Result, journal.Outlets{
		Progress: s.Progress, Event: s.Cluster.Event, Reason: n.Options.Author.Reason, SaysWarnings: s.Errand == lifecycle.ToUpgrade,
	})
	if s.Errand != lifecycle.ToChanges { // which only finds out who is to join
		n.journal.Join()
	}
	n.host = connect(n.journal.Doing)
	n.marks = cordon.New(s.Cluster, n.expectHost, func() { n.Result.Changed = true })
	n.checks = health.Checks{
		Pods: func(ctx context.Context) ([]corev1.Pod, error) { return s.Cluster.Pods(ctx, n.Result.Node) },
		Units: func(ctx context.Context) (units []string, err error) {
			err = n.host.Call(ctx, agent.Request{Op: agent.OpUnits}, &units)
			return units, err
		},
		IgnoreUnits: n.Options.IgnoreUnits, IgnoreDaemonSets: n.Options.IgnoreDaemonSets,
	}
	return n
}

// optionsOfNode takes from the session what makes its nodes one run.
func (s *Session) optionsOfNode(own *Options) Options {
	options := *cmp.Or(own, &s.Options)
	options.To, options.Command, options.Author.Change = s.Options.To, s.Options.Command, s.Options.Author.Change
	return options
}

// Author has the node's own reason, plan and waivers.
func (n *Node) Author(ctx context.Context) hoststate.Author {
	author := n.Options.Author
	author.User = n.Session.Author(ctx).User
	return author
}

// NotStarted is why a node was left alone through no fault of its own.
type NotStarted string

func (reason NotStarted) Error() string { return string(reason) }

// Allow replaces the node's permit, and ends work that it no longer covers. The refusal says why it lacks what it does.
func (n *Node) Allow(permit lifecycle.Permit, refusal error) { n.permit.Allow(permit, refusal) }

// NoteProgress says when the node's pool last moved. A wait for a neighbour is counted from then.
func (n *Node) NoteProgress(at time.Time) { n.progress.Store(&at) }

// within does some work for as long as the node has those rights, and any Lease that it holds.
func (n *Node) within(rights lifecycle.Rights, work func(context.Context) error) error {
	return n.permit.Within(n.leased(), rights, work)
}

// Over reports whether the errand has ended, well or badly.
func (n *Node) Over() bool { return n.Result.Outcome != "" }
