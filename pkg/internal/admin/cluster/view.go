package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/login"
)

// pollInterval is how often the cluster is read where it cannot be watched.
const pollInterval = 5 * time.Second

// Pace is the least time between two passes over so many nodes. It holds their share of the processor steady as a cluster grows.
func Pace(nodes int) time.Duration { return time.Duration(nodes) * 400 * time.Microsecond }

// View is the cluster as watches last showed it, shared by all the nodes of a run.
type View struct {
	mu      sync.Mutex
	sight   *Sight
	changed chan struct{}
}

// Sight is one moment of a View. It must not be changed.
type Sight struct {
	*gate.Snapshot
	// Trouble says why it may be out of date, and is nil while the watches work.
	Trouble error
	// Changed closes when there is a newer one.
	Changed <-chan struct{}
	// The snapshot's members and findings are worked out once, when they are first asked for.
	Members  func() map[string][]*corev1.Node
	Findings func() []gate.Finding
	byName   func() map[string]*corev1.Node
}

// Node is nil for one that the cluster does not have.
func (s *Sight) Node(name string) *corev1.Node { return s.byName()[name] }

// Qualify owns up to a broken watch, in a message that goes by this sight.
func (s *Sight) Qualify(message string) string {
	if s.Trouble == nil {
		return message
	}
	return message + " (" + s.Trouble.Error() + ")"
}

// Show replaces what the view shows. With no snapshot it keeps the last.
func (v *View) Show(snapshot *gate.Snapshot, trouble error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if snapshot == nil {
		snapshot = v.sight.Snapshot
	}
	if v.changed != nil {
		close(v.changed)
	}
	v.changed = make(chan struct{})
	v.sight = &Sight{Snapshot: snapshot, Trouble: trouble, Changed: v.changed, Members: sync.OnceValue(snapshot.Members)}
	v.sight.byName = sync.OnceValue(func() map[string]*corev1.Node {
		nodes := make(map[string]*corev1.Node, len(snapshot.Nodes))
		for i := range snapshot.Nodes {
			nodes[snapshot.Nodes[i].Name] = &snapshot.Nodes[i]
		}
		return nodes
	})
	v.sight.Findings = sync.OnceValue(func() []gate.Finding {
		report, _ := gate.Assess(snapshot, "") // only a named pool can be an error
		return report.Findings
	})
}

// Now returns the latest sight.
func (v *View) Now() *Sight {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.sight
}

// Watch reads the cluster, and follows it until ctx ends.
func (c *Client) Watch(ctx context.Context) (*View, error) {
	reading, cancel := context.WithTimeout(ctx, login.Patience)
	defer cancel()
	first, err := c.live.Read(reading)
	if err != nil {
		return nil, err
	}
	view := &View{}
	view.Show(first, nil)
	go c.keepCurrent(ctx, view)
	return view, nil
}

// keepCurrent falls back to reading, since nodes that are out of service have to be seen through even if watches are refused.
func (c *Client) keepCurrent(ctx context.Context, view *View) {
	broken := func(err error) error { return fmt.Errorf("the watch on the cluster is broken: %w", err) }
	refusal := c.live.FollowAndTell(ctx, func(s *gate.Snapshot) (bool, error) {
		view.Show(s, nil)
		time.Sleep(Pace(len(s.Nodes)))
		return false, nil
	}, func(err error) { view.Show(nil, broken(err)) })
	for ctx.Err() == nil {
		if snapshot, err := c.Snapshot(ctx); err != nil {
			view.Show(nil, broken(err))
		} else {
			view.Show(snapshot, fmt.Errorf("%w; reading it every %s instead", broken(refusal), pollInterval))
		}
		_ = awaitChange(ctx, pollInterval) // the loop sees the context's end
	}
}

// Snapshot reads the cluster afresh, where a watch's lag would matter.
func (c *Client) Snapshot(ctx context.Context) (*gate.Snapshot, error) {
	return retry(ctx, c.live.Read)
}
