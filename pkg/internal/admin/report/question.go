package report

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/lists"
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
			node, question.Held[node], layout.Either(question.Rollback, "rolled back", layout.Either(question.Arming, "armed", "upgraded")))
	}
	fmt.Fprintf(&screen, "\nCluster %s\n", cluster)
	for _, pool := range slices.Sorted(maps.Keys(question.Pools)) {
		share := question.Pools[pool]
		pace := layout.Either(question.Arming, "each when the MCO reboots it, with no further question", fmt.Sprint(min(share.Nodes, share.MaxUnavailable), " at a time"))
		fmt.Fprintf(&screen, "  %s of pool %s, %s\n", layout.CountOf(share.Nodes, "node"), pool, pace)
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
	writeTerms(&screen, question)
	screen.WriteString("Go ahead? [y/N] ")
	_, err := screen.WriteTo(w)
	return err
}

// writeTerms has what holds for the run as a whole.
func writeTerms(screen *bytes.Buffer, question rollout.Question) {
	by := question.Author
	if question.Rollback {
		layout.Field(screen, "Undoes", nodereport.DescribeChange(by.Change))
		writeReopened(screen, question.Plans)
	} else {
		layout.Field(screen, "Change", nodereport.NameChange(by.Change))
	}
	if by.Plan != "" {
		layout.Field(screen, "Checksum", by.Plan)
	}
	if !question.NotAfter.IsZero() {
		layout.Field(screen, "Deadline", "no install begins after "+question.NotAfter.Format("2006-01-02 15:04 MST"))
	}
	var hooks []string
	for _, point := range lifecycle.HookPoints {
		for _, program := range question.Hooks[point] {
			hooks = append(hooks, point+": "+program)
		}
	}
	layout.Field(screen, "Hooks", hooks...)
	waived := by.Waived
	for _, result := range question.Plans {
		if result.Plan != nil {
			waived = lists.Union(waived, result.Plan.Waived...)
		}
	}
	layout.Field(screen, "Waived", waived...)
}

// cvesInALine keeps a long list within 80 columns.
const cvesInALine = 4

// writeReopened names every CVE, where a node's plan has only the worst.
func writeReopened(screen *bytes.Buffer, plans []noderesult.Result) {
	var reopened []agent.Advisory
	unknown := false
	for _, result := range plans {
		if plan := result.Plan; plan != nil && plan.Errata != nil {
			reopened = append(reopened, plan.Errata.Reopens...)
		} else if plan != nil && len(plan.Changes) > 0 {
			unknown = true
		}
	}
	slices.SortStableFunc(reopened, agent.WorstFirst)
	var lines []string
	for cves := range slices.Chunk(agent.CVEsOf(reopened), cvesInALine) {
		lines = append(lines, strings.Join(cves, " "))
	}
	if unknown {
		lines = append(lines, "unknown, where the upgrade recorded no errata")
	} else if lines == nil {
		lines = []string{"no CVE that the upgrade was known to fix"}
	}
	layout.Field(screen, "Reopens", lines...)
}
