package rollout

import (
	"context"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/admin/schedule"
)

// AlertSource names the alerts that hold a run.
type AlertSource interface {
	Firing(ctx context.Context) ([]string, error)
}

const alertInterval = 5 * time.Second

// answer is what the source said to a question that was put at a time.
type answer struct {
	asked  time.Time
	firing []string
	err    error
}

// String is empty for an answer that holds nothing.
func (a answer) String() string {
	switch {
	case a.err != nil:
		return "the alerts cannot be read: " + a.err.Error()
	case len(a.firing) > 0:
		return "alerts are firing: " + strings.Join(a.firing, ", ")
	}
	return ""
}

func (r *run) askForAlerts(ctx context.Context) answer {
	a := answer{asked: time.Now()}
	a.firing, a.err = r.Alerts.Firing(ctx)
	return a
}

// followAlerts sends the run's goroutine an answer every few seconds, and whenever that asks for one.
func (r *run) followAlerts() (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	r.policy.Alerts, r.answers = &schedule.Alerts{}, make(chan answer)
	go func() {
		for ctx.Err() == nil {
			select {
			case r.answers <- r.askForAlerts(ctx):
			case <-ctx.Done():
			}
			select {
			case <-r.askAgain:
			case <-time.After(alertInterval):
			case <-ctx.Done():
			}
		}
	}()
	return stop
}

// noteReturn is for a node that has ended its turn or a watch, after which the alerts may be different.
func (r *run) noteReturn() {
	r.policy.LastReturn = time.Now()
	select {
	case r.askAgain <- struct{}{}:
	default:
	}
}

// noteHolds is for when no node is acting.
func (r *run) noteHolds() {
	if r.Alerts == nil {
		return
	}
	held := r.askForAlerts(r.interrupted).String()
	r.closing.Wait()
	for _, m := range r.members {
		if plan := m.node.Result.Plan; plan != nil && plan.Installs() {
			plan.Held = held
		}
	}
}
