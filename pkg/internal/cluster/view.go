package cluster

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
)

// View is the cluster as watches last showed it, shared by all the nodes of a run.
type View struct {
	mu       sync.Mutex
	snapshot *gate.Snapshot
	err      error
	changed  chan struct{}
}

// Watch reads the cluster, and follows it until ctx ends.
func (c *Client) Watch(ctx context.Context) (*View, error) {
	first, err := c.live.Read(ctx)
	if err != nil {
		return nil, err
	}
	view := &View{snapshot: first, changed: make(chan struct{})}
	go func() {
		err := c.live.Follow(ctx, func(s *gate.Snapshot) (bool, error) {
			view.update(func() { view.snapshot = s })
			return false, nil
		})
		view.update(func() { view.err = err })
	}()
	return view, nil
}

func (v *View) update(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change()
	close(v.changed)
	v.changed = make(chan struct{})
}

// Wake has every waiter look again, for a change that is not the cluster's.
func (v *View) Wake() { v.update(func() {}) }

// Now returns the latest snapshot, which must not be changed, and a channel that closes when there is a newer one.
func (v *View) Now() (*gate.Snapshot, <-chan struct{}) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.snapshot, v.changed
}

// Until calls done now and after each change, until it is true or fails.
func (v *View) Until(ctx context.Context, done func(*gate.Snapshot) (bool, error)) error {
	for {
		v.mu.Lock()
		snapshot, changed, broken := v.snapshot, v.changed, v.err
		v.mu.Unlock()
		if ok, err := done(snapshot); ok || err != nil {
			return err
		}
		if broken != nil {
			return broken
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		}
	}
}

// NodeIn finds a node in a snapshot, or returns nil.
func NodeIn(s *gate.Snapshot, name string) *corev1.Node {
	for i := range s.Nodes {
		if s.Nodes[i].Name == name {
			return &s.Nodes[i]
		}
	}
	return nil
}

// Snapshot reads the cluster afresh, where a watch's lag would matter.
func (c *Client) Snapshot(ctx context.Context) (*gate.Snapshot, error) {
	return retry(ctx, c.live.Read)
}
