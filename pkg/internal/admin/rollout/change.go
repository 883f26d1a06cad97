package rollout

import (
	"rhel-upgrade/pkg/internal/admin/hostconn"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/admin/undo"
)

// keepToOneChange finds the change that a rollback undoes, and returns the targets that have it.
func (r *run) keepToOneChange(dial hostconn.Dial, targets []Target) ([]Target, error) {
	choice, err := undo.Choose(r.askForChanges(dial, targets), r.session.Options.Author.Change.ID)
	if r.interrupted.Err() != nil { // the schedule starts none of them, and each gets its result
		return targets, nil
	} else if err != nil {
		return nil, err
	}
	r.session.Options.Author.Change, r.apart = choice.Change, choice.Apart
	var concerned []Target
	for _, i := range choice.Concerned {
		concerned = append(concerned, targets[i])
	}
	return concerned, nil
}

// askForChanges takes no Lease, and answers in the order of the targets.
func (r *run) askForChanges(dial hostconn.Dial, targets []Target) (nodes []undo.Node) {
	survey := newRun(r.interrupted, r.session.Reading(lifecycle.ToChanges), Options{Parallel: r.Parallel})
	survey.enrol(dial, targets)
	survey.round(schedule.Staging)
	survey.round(schedule.Rolling)
	survey.closing.Wait()
	for _, m := range survey.members {
		node := undo.Node{Result: m.node.Result}
		if inCluster := r.session.View.Now().Node(node.Node); inCluster != nil {
			node.Record, _ = nodestate.ReadRun(inCluster) // the result has the cause
		}
		nodes = append(nodes, node)
	}
	return nodes
}
