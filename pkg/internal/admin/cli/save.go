package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/redact"

	"github.com/urfave/cli/v2"
)

// notRecorded belong to one command, or a plan has them in another form.
var notRecorded = []string{"node", "pool", "all", "selector", "to", "save", "plan", "dry-run", "until", "change", "yes", "output", "log-file"}

func isRecorded(flag cli.Flag) bool {
	shapesTransaction := flag.(cli.CategorizableFlag).GetCategory() == cmdline.PackagesCategory
	return !slices.Contains(notRecorded, flag.Names()[0]) && !shapesTransaction
}

// recordedOptions has only the name of an option that is its author's own affair, such as a key or a proxy.
func recordedOptions(c *cli.Context) map[string][]string {
	options := map[string][]string{}
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		if !c.IsSet(name) || !isRecorded(flag) {
			continue
		}
		values := []string{c.String(name)}
		if _, repeats := flag.(*cli.StringSliceFlag); repeats {
			values = c.StringSlice(name)
		}
		options[name] = []string{}
		if slices.Contains(approval.Settings, name) || slices.Contains(approval.Required, name) || name == "inventory" {
			for _, value := range values {
				options[name] = append(options[name], recordedValue(name, value))
			}
		}
	}
	return options
}

// optionsToSave leaves out what a play's inventory says of each host, and will say again.
func (r *nodeRun) optionsToSave(c *cli.Context) map[string][]string {
	options := recordedOptions(c)
	if r.ofAPlay {
		for _, name := range []string{"ssh-user", "ssh-port", "prefer-cluster-proxy"} {
			delete(options, name)
		}
	}
	return options
}

func recordedValue(option, value string) string {
	switch option {
	case "reason":
		return redact.Prose(value)
	case "alerts":
		return redact.String(value)
	case "inventory":
		return anchored(value)
	case "hook":
		point, program, _ := strings.Cut(value, "=")
		return point + "=" + anchored(program)
	}
	return value
}

// anchored names a file in the same way from any directory.
func anchored(path string) string {
	absolute, err := filepath.Abs(path)
	if _, absent := os.Stat(path); err != nil || absent != nil {
		return path
	}
	return absolute
}

func clusterID(s *gate.Snapshot) string {
	if s.ClusterVersion == nil {
		return ""
	}
	return string(s.ClusterVersion.Spec.ClusterID)
}

// draftPlan has the nodes that could be planned for, and returns the others.
func (r *nodeRun) draftPlan(c *cli.Context, results []noderesult.Result) (plan *approval.Plan, leftOut []noderesult.Result) {
	sight := r.session.View.Now()
	plan = &approval.Plan{
		Saved: time.Now().UTC().Truncate(time.Second), By: r.session.Author(c.Context),
		ClusterID: clusterID(sight.Snapshot), Server: r.server,
		Patch: r.options.To.Patch, Packages: r.options.Packages, Options: r.optionsToSave(c), MaxUnavailable: map[string]int{},
	}
	for _, result := range results {
		if len(result.Problems) > 0 || result.Plan.FollowsInstall {
			leftOut = append(leftOut, result)
			continue
		}
		plan.Release, plan.Nodes = result.Plan.To, append(plan.Nodes, approval.NodeOf(result))
		plan.MaxUnavailable[result.Pool] = r.session.Pool(sight, result.Pool).MaxUnavailable
	}
	return plan, leftOut
}

// save writes nothing unless every node could be planned for.
func save(name string, plan *approval.Plan, leftOut []noderesult.Result) error {
	var refusal error
	switch {
	case plan.ClusterID == "":
		refusal = problem.New("no plan was saved, as the cluster has no ID").Then("oc get clusterversion version -o yaml")
	case leftOut == nil:
		return plan.Save(name)
	case len(leftOut[0].Problems) > 0:
		refusal = problem.New("no plan was saved, because of %s", leftOut[0].Name()).Then("remove the cause above, or leave that node out")
	default:
		refusal = problem.New("no plan was saved, as a run on %s is unfinished", leftOut[0].Node).Then("rhel-upgrade --node %s", leftOut[0].Node)
	}
	return cmdline.Exit{Code: cmdline.ExitNo, Err: refusal}
}
