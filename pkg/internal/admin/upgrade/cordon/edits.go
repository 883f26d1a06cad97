package cordon

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/release"
)

// Claim is what a run records of itself as it takes a node.
type Claim struct {
	To                release.Minor
	Step, By          string
	Rollback, InPlace bool
	Change            hoststate.ChangeRef
	// HalfInstalled says that an install which the Node has no record of, such as an arming's, keeps the kubelet down.
	HalfInstalled bool
}

// Place records a claim and, unless it is in place, cordons the node. A cordon that is there already stays its owner's.
func Place(edit *cluster.Edit, claim Claim) {
	if edit.Run == nil {
		edit.Run = &nodestate.Run{Version: nodestate.RunVersion, Started: time.Now().UTC().Truncate(time.Second)}
	}
	run := edit.Run
	run.To, run.Step, run.By, run.Change = claim.To, claim.Step, claim.By, claim.Change
	run.Rollback, run.InPlace, run.Problem = claim.Rollback, claim.InPlace, ""
	run.Changed = run.Changed || claim.HalfInstalled
	if !claim.InPlace {
		run.OwnsCordon = run.OwnsCordon || !edit.Cordoned
		edit.Cordoned = true
	}
}

// Release ends our record. It lifts the cordon if that is ours, unless the MCO now counts on it and will lift it itself.
func Release(node *corev1.Node, edit *cluster.Edit) {
	if edit.Run != nil && edit.Run.OwnsCordon && !nodestate.MCOWantsCordon(node) {
		edit.Cordoned = false
	}
	edit.Run = nil
}

// BackOut releases a node on which no package has changed, and passes on the wait for its workloads.
// Any other it leaves cordoned, with the cause in its record for status to show.
func BackOut(node *corev1.Node, edit *cluster.Edit, to release.Minor, cause string) {
	if edit.Run == nil {
		return
	}
	if edit.Run.Changed {
		if !edit.Cordoned { // the pool may have filled up since, so it has to be counted again
			edit.Cordoned, edit.Run.OwnsCordon, edit.Run.Step = true, true, nodestate.StepCordon
		}
		edit.Run.Problem = cmp.Or(fmt.Sprintf("%.1000s", cause), edit.Run.Problem)
		return
	}
	if len(edit.Run.Workloads) > 0 {
		edit.Watch = cmp.Or(edit.Watch, NewWatch(to))
		edit.Watch.Workloads = edit.Run.Workloads
	}
	Release(node, edit)
}

// NewWatch owes nothing yet.
func NewWatch(to release.Minor) *nodestate.Watch {
	return &nodestate.Watch{Version: nodestate.FormatVersion, To: to, Since: time.Now().UTC().Truncate(time.Second)}
}
