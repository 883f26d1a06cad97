package upgrade

import (
	"context"
	"errors"
	"sync"

	"rhel-upgrade/pkg/internal/lifecycle"
)

// NotStarted is why a node was left alone through no fault of its own.
type NotStarted string

func (reason NotStarted) Error() string { return string(reason) }

// allowance is a node's permit, and the piece of work that is using it.
type allowance struct {
	mu      sync.Mutex
	permit  lifecycle.Permit
	refusal error

	using  lifecycle.Rights
	cancel context.CancelCauseFunc
}

// Allow replaces the node's permit, and ends work that it no longer covers. The refusal says why it lacks what it does.
func (n *Node) Allow(permit lifecycle.Permit, refusal error) {
	a := &n.allowed
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.permit, a.refusal = permit, refusal; !permit.Now.Has(a.using) {
		a.cancel(refusal)
	}
}

func (n *Node) mayStill(rights lifecycle.Rights) bool {
	permit, _ := n.allowed.current()
	return (permit.Now | permit.Later).Has(rights)
}

func (a *allowance) current() (lifecycle.Permit, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.permit, a.refusal
}

func (a *allowance) use(rights lifecycle.Rights, cancel context.CancelCauseFunc) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.using, a.cancel = rights, cancel; !a.permit.Now.Has(rights) {
		cancel(a.refusal)
	}
}

// within does some work for as long as the node has those rights, and any Lease that it holds.
func (n *Node) within(rights lifecycle.Rights, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(n.leased())
	defer cancel(nil)
	n.allowed.use(rights, cancel)
	defer n.allowed.use(0, nil)
	err := context.Cause(ctx)
	if err == nil {
		err = work(ctx)
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
