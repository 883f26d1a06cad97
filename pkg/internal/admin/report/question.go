package report

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"

	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/nodereport"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Question writes all that an upgrade would do to a cluster, and asks.
func Question(w io.Writer, cluster string, question rollout.Question) error {
	var screen bytes.Buffer
	if err := nodereport.Plans(&screen, question.Plans); err != nil {
		return err
	}
	for _, node := range slices.Sorted(maps.Keys(question.Held)) {
		fmt.Fprintf(&screen, "\n%s: held by %s; it is planned when that run lets go, and %s if it still needs it\n",
			node, question.Held[node], layout.Either(question.Rollback, "rolled back", "upgraded"))
	}
	fmt.Fprintf(&screen, "\nCluster %s\n", cluster)
	for _, pool := range slices.Sorted(maps.Keys(question.Pools)) {
		share := question.Pools[pool]
		fmt.Fprintf(&screen, "  %s of pool %s, %d at a time\n", layout.CountOf(share.Nodes, "node"), pool, min(share.Nodes, share.MaxUnavailable))
	}
	if question.Canaries > 0 {
		fmt.Fprintf(&screen, "  %s of each pool first%s\n", layout.CountOf(question.Canaries, "node"), layout.LabelIf(question.Soak > 0, ", watched for "+question.Soak.String()))
	}
	if question.MayReboot && slices.ContainsFunc(question.Plans, func(r noderesult.Result) bool { return r.Plan != nil && r.Plan.InPlace }) {
		screen.WriteString("  A node that turns out to need a reboot is drained and rebooted, with no further question\n")
	}
	if question.RollbackOnFailure {
		screen.WriteString("  A node that fails is rolled back, with no further question\n")
	}
	screen.WriteString("Go ahead? [y/N] ")
	_, err := screen.WriteTo(w)
	return err
}
