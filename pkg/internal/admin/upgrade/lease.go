package upgrade

import (
	"context"
	"errors"
	"time"

	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/common/problem"
)

var errHeld = errors.New("another run has the node")

// leased ends if the node's Lease is lost. It is for what has to be completed even after an interrupt.
func (n *Node) leased() context.Context {
	if n.lock == nil {
		return context.Background()
	}
	return n.lock.Held()
}

// wakeLease lets the Lease rest between two spells of work, so that a long queue costs the API server nothing.
func (n *Node) wakeLease() (rest func()) {
	if n.lock != nil {
		n.lock.Wake()
	}
	return func() {
		if n.lock != nil && !n.Over() {
			n.lock.Rest()
		}
	}
}

func (n *Node) noteLostLease() {
	if n.leased().Err() == nil {
		return
	}
	n.lock.Release()
	n.lock, n.lease = nil, lifecycle.LeaseLost
	n.fallBack(lifecycle.RetakeLease)
}

// takeLease does not wait, so that a node that another run has holds up no other.
func (n *Node) takeLease(ctx context.Context) error {
	if n.lease == lifecycle.LeaseLost {
		n.journal.Doing("this run could not renew its Lease, and has stopped work on the node until it has it again")
	}
	err := n.acquire(ctx, func() error { return errHeld })
	if errors.Is(err, errHeld) {
		n.lease = lifecycle.LeaseTheirs
		return nil
	}
	return err
}

func (n *Node) awaitLease(ctx context.Context) error {
	n.host.Rest()
	var patience schedule.Patience
	return n.acquire(ctx, func() error {
		n.journal.Doing("waiting for " + n.holder + ", which is working on this node")
		if time.Since(patience.Note(n.Pool(n.View.Now(), n.Result.Pool), time.Now())) < n.Options.WaitTimeout {
			return nil
		}
		return problem.New("waited %s for %s, which is working on this node", n.Options.WaitTimeout, n.holder).
			Then("let that run end, or end it yourself, then run this again")
	})
}

func (n *Node) acquire(ctx context.Context, held func() error) error {
	lock, err := n.Leases.Acquire(ctx, lease.OfNode(n.Result.Node), func(holder string) error {
		n.holder = holder
		return held()
	})
	if err != nil {
		return err
	}
	n.lock, n.lease = lock, lifecycle.LeaseOurs
	return n.observe(ctx) // what was read without the Lease may be another run's work
}

// HeldBy names the other run that has the node, or is empty.
func (n *Node) HeldBy() string {
	if n.lease != lifecycle.LeaseTheirs {
		return ""
	}
	return n.holder
}
