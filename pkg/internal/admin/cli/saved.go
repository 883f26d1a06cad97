package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/redact"
)

func planFlag() cli.Flag {
	return &cli.StringFlag{Name: "plan", Usage: "do exactly what plan --save wrote to `FILE`, with its nodes and options"}
}

var (
	choosingNodes = []string{"node", "pool", "all", "selector", "inventory", "ssh-host"}
	// These belong to one sitting, or a plan has them in another form.
	neverSaved  = []string{"node", "pool", "all", "selector", "to", "save", "plan", "dry-run", "until", "change", "yes", "output", "log-file"}
	namingFiles = []string{"kubeconfig", "inventory", "ssh-key", "ssh-config", "host-binary", "evidence-dir", "hook"}
)

func shapesTransaction(flag cli.Flag) bool {
	return flag.(cli.CategorizableFlag).GetCategory() == cmdline.PackagesCategory
}

func goesInAPlan(flag cli.Flag) bool {
	return !slices.Contains(neverSaved, flag.Names()[0]) && !shapesTransaction(flag)
}

var freeFormSSHOption = regexp.MustCompile(`(?i)command|setenv`)

func mayHoldASecret(option, value string) bool {
	switch {
	case option == "jump": // a:22,user@b looks like a login with a password
		return false
	case option == "ssh-arg" && freeFormSSHOption.MatchString(value), strings.HasSuffix(option, "-proxy") && strings.Contains(value, "@"):
		return true
	}
	return redact.String(value) != value
}

// savedOptions leaves out an option that holds a password, and says so.
func savedOptions(c *cli.Context) map[string][]string {
	options := map[string][]string{}
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		if !c.IsSet(name) || !goesInAPlan(flag) {
			continue
		}
		values := []string{c.String(name)}
		if _, repeats := flag.(*cli.StringSliceFlag); repeats {
			values = slices.Clone(c.StringSlice(name))
		}
		if all := strings.Join(values, " "); name == "reason" {
			values = []string{redact.String(all)}
		} else if mayHoldASecret(name, all) {
			fmt.Fprintf(c.App.ErrWriter, "warning: --%s may hold a password, so the plan does not have it; give it again with --plan\n", name)
			if name != "alerts" { // which must not go unasked for want of it
				continue
			}
			values = []string{redact.String(all)}
		}
		for i := range values {
			if slices.Contains(namingFiles, name) {
				values[i] = anchored(name, values[i])
			}
		}
		options[name] = values
	}
	return options
}

// anchored lets a plan be followed from another directory.
func anchored(option, value string) string {
	point, path := "", value
	if before, program, _ := strings.Cut(value, "="); option == "hook" {
		point, path = before+"=", program
	}
	if _, err := os.Stat(path); err == nil || option == "evidence-dir" {
		if absolute, err := filepath.Abs(path); err == nil {
			return point + absolute
		}
	}
	return value
}

func clusterID(s *gate.Snapshot) string {
	if s.ClusterVersion == nil {
		return ""
	}
	return string(s.ClusterVersion.Spec.ClusterID)
}

// savePlan writes nothing unless every node could be planned for.
func savePlan(c *cli.Context, session *upgrade.Session, server string, results []noderesult.Result) error {
	plan := &approval.Plan{
		Saved: time.Now().UTC().Truncate(time.Second), By: session.Author(c.Context), ClusterID: clusterID(session.View.Now().Snapshot), Server: redact.String(server),
		Packages: session.Options.Packages, Options: savedOptions(c),
	}
	if plan.ClusterID == "" {
		return cmdline.Exit{Code: cmdline.ExitNo, Err: problem.New("no plan was saved, as the cluster has no ID").Then("oc get clusterversion version -o yaml")}
	}
	for _, r := range results {
		switch {
		case len(r.Problems) > 0:
			return cmdline.Exit{Code: cmdline.ExitNo, Err: problem.New("no plan was saved, because of %s", r.Name()).Then("remove the cause above, or leave that node out")}
		case r.Plan.FollowsInstall:
			return cmdline.Exit{Code: cmdline.ExitNo, Err: problem.New("no plan was saved, as a run on %s is unfinished", r.Node).Then("rhel-upgrade --node %s", r.Node)}
		}
		plan.Release, plan.Nodes = r.Plan.To, append(plan.Nodes, approval.Node{
			Name: r.Node, Host: r.Host, Changes: append([]hoststate.Change{}, r.Plan.Changes...), InPlace: r.Plan.InPlace, RebootReasons: r.Plan.RebootReasons, Errata: r.Plan.Errata,
		})
	}
	if err := plan.Save(c.String("save")); err != nil {
		return err
	}
	fmt.Fprintf(c.App.ErrWriter, "Saved the plan as %s, with the checksum %s\n", c.String("save"), plan.SHA256)
	return nil
}

// followPlan fills the command line in from --plan. What is given there stands, if it leaves the transaction and the reboots as they are.
func (r *nodeRun) followPlan(c *cli.Context) error {
	plan, err := approval.Read(c.String("plan"))
	if err != nil {
		return cmdline.Exit{Code: cmdline.ExitUsage, Err: err}
	}
	given, err := cmdline.PackageOptions(c)
	if err != nil {
		return err
	}
	reboot, planned := upgrade.Reboot(strings.ToLower(c.String("reboot"))), upgrade.Always
	if saved := plan.Options["reboot"]; len(saved) > 0 {
		planned = upgrade.Reboot(strings.ToLower(saved[0]))
	}
	switch {
	case c.IsSet("to") || c.IsSet("save"):
		return cmdline.Usage("--plan goes with neither --to nor --save")
	case !sameAsJSON(given, agent.PackageOptions{}) && !sameAsJSON(given, plan.Packages):
		return cmdline.Usage("the package options are not those of the plan; leave them out")
	case c.IsSet("reboot") && reboot != planned && (reboot != upgrade.Never || planned == upgrade.Always):
		return cmdline.Usage("the plan has --reboot=%s; leave that option out", planned)
	}
	narrowed := slices.ContainsFunc(choosingNodes, c.IsSet)
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		if c.IsSet(name) || !goesInAPlan(flag) || narrowed && slices.Contains(choosingNodes, name) {
			continue
		}
		for _, value := range plan.Options[name] {
			if err := c.Set(name, value); err != nil {
				return cmdline.Usage("cannot use the plan's --%s: %w", name, err)
			}
		}
	}
	for _, node := range plan.Nodes {
		if !narrowed && !c.IsSet("inventory") {
			err = c.Set("node", node.Name)
		}
	}
	r.options.Approved, r.wholePlan = plan, !narrowed
	return err
}

func sameAsJSON(a, b any) bool {
	first, _ := json.Marshal(a)
	second, _ := json.Marshal(b)
	return string(first) == string(second)
}

// keepToPlan comes once the options have been read, and the cluster too.
func (r *nodeRun) keepToPlan(cluster *gate.Snapshot, server string) error {
	plan, hosts := r.options.Approved, &r.rollout.Selection.Hosts
	if id := clusterID(cluster); id != plan.ClusterID {
		return cmdline.Exit{Code: cmdline.ExitNo, Err: problem.New("the plan is for cluster %s at %s, and this is cluster %s at %s", plan.ClusterID, plan.Server, id, server).Then("check --kubeconfig and --context")}
	}
	r.options.Author.Plan = plan.SHA256
	if r.errand == lifecycle.ToStage { // which can be done before the cluster gets there
		r.options.To = plan.Release
	}
	if !r.wholePlan || len(*hosts) == 0 {
		return nil
	}
	var planned []rollout.Target
	for _, node := range plan.Nodes {
		i := slices.IndexFunc(*hosts, func(target rollout.Target) bool { return target.Host == node.Host })
		if i < 0 {
			return cmdline.Exit{Code: cmdline.ExitNo, Err: problem.New("the inventory no longer has %s, which is node %s of the plan", node.Host, node.Name).Then("put it back, or choose the nodes with --node")}
		}
		planned = append(planned, (*hosts)[i])
	}
	*hosts = planned
	return nil
}
