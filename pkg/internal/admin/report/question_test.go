package report

import (
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

func TestThePromptHasTheWaiversOfAStagedSet(t *testing.T) {
	staged := noderesult.Result{Node: "a", Plan: &noderesult.NodePlan{Plan: agent.Plan{Waived: []string{"--allow-erase site-*"}}}}
	var screen strings.Builder
	err := Question(&screen, "cluster", rollout.Question{Plans: []noderesult.Result{staged}, Author: hoststate.Author{Waived: []string{"--no-rollback"}}})
	if want := "Waived     --no-rollback\n             --allow-erase site-*\n"; err != nil || !strings.Contains(screen.String(), want) {
		t.Errorf("%v\n%s", err, &screen)
	}
}
