package rollout

import (
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Question is what the admin is asked to agree to.
type Question struct {
	// Plans has every node but the held ones.
	Plans []noderesult.Result
	// Held names the run that has each of the nodes that could not be planned yet.
	Held map[string]string
	// Pools has those in which something may be done.
	Pools map[string]Share
	// Rollback says that the run is one, and RollbackOnFailure that it may become one.
	Rollback, RollbackOnFailure bool
	// Arming says that the MCO will take the nodes out, and not this run.
	Arming bool
	// MayReboot says that an install in place may still become one with a reboot.
	MayReboot bool
	Canaries  int
	Soak      time.Duration

	// Author has the change, the saved plan's checksum and the waivers.
	Author   hoststate.Author
	NotAfter time.Time
	Hooks    map[string][]string
}

// Share is one pool's part in a run.
type Share struct{ Nodes, MaxUnavailable int }

// ask gets the admin's consent if any node that is left may be changed. The consent covers only what it lists.
func (r *run) ask() {
	if r.Confirm == nil {
		return
	}
	r.noteHolds()
	r.closing.Wait()
	options := &r.session.Options
	question := Question{
		Held: map[string]string{}, Pools: map[string]Share{},
		Rollback: options.Rollback, RollbackOnFailure: options.RollbackOptions.OnFailure, MayReboot: options.Reboot == upgrade.IfNeeded, Canaries: r.Canaries, Soak: options.Soak,
		Arming: options.Arming, Author: options.Author, NotAfter: r.NotAfter, Hooks: options.Hooks,
	}
	for _, m := range r.members {
		plan, holder := m.node.Result.Plan, m.node.HeldBy()
		hasWork := plan != nil && plan.Work
		if m.over {
			continue
		}
		if holder != "" {
			question.Held[m.Name] = holder
		} else {
			m.Unlisted = !hasWork || !plan.Installs() && !m.Begun
		}
		if holder == "" && !hasWork {
			continue
		}
		question.Pools[m.Pool] = Share{question.Pools[m.Pool].Nodes + 1, r.session.Pool(r.session.View.Now(), m.Pool).MaxUnavailable}
	}
	question.Plans = slices.DeleteFunc(r.results(), func(result noderesult.Result) bool { return result.Outcome == "" && question.Held[result.Node] != "" })
	r.policy.Declined = len(question.Pools) > 0 && !r.Confirm(question)
}
