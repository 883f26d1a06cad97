// Package permit ends a node's work as soon as the schedule withdraws the right to it.
package permit

import (
	"context"
	"errors"
	"sync"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
)

// Holder has a node's permit, and the piece of work that is using it. It serves many goroutines.
type Holder struct {
	mu      sync.Mutex
	permit  lifecycle.Permit
	refusal error

	using  lifecycle.Rights
	cancel context.CancelCauseFunc
}

// Allow replaces the permit, and ends work that it no longer covers. The refusal says why it lacks what it does.
func (h *Holder) Allow(permit lifecycle.Permit, refusal error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.permit, h.refusal = permit, refusal
	if !permit.Now.Has(h.using) {
		h.cancel(refusal)
	}
}

// Current returns the last of those.
func (h *Holder) Current() (lifecycle.Permit, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.permit, h.refusal
}

func (h *Holder) use(rights lifecycle.Rights, cancel context.CancelCauseFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.using, h.cancel = rights, cancel
	if !h.permit.Now.Has(rights) {
		cancel(h.refusal)
	}
}

// Within does some work for as long as the permit has those rights.
func (h *Holder) Within(ctx context.Context, rights lifecycle.Rights, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	h.use(rights, cancel)
	defer h.use(0, nil)
	err := context.Cause(ctx)
	if err == nil {
		err = work(ctx)
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
