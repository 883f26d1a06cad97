package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/redact"

	"github.com/kballard/go-shellquote"
	"github.com/urfave/cli/v2"
)

func planFlag(usage string) cli.Flag { return &cli.StringFlag{Name: "plan", Usage: usage} }

const followUsage = "do exactly what plan --save wrote to `FILE`; give its hooks, waivers and --alerts again"

var choosingNodes = []string{"node", "pool", "all", "selector", "inventory", "ssh-host"}

func readPlan(c *cli.Context) (*approval.Plan, error) {
	plan, err := approval.Read(c.String("plan"))
	if err != nil {
		return nil, cmdline.Exit{Code: cmdline.ExitUsage, Err: err}
	}
	return plan, nil
}

// followPlan holds the command line to --plan, and fills in its plain settings. What is given stands, if it leaves the transaction and the reboots as they are.
func (r *nodeRun) followPlan(c *cli.Context) error {
	plan, planErr := readPlan(c)
	given, givenErr := cmdline.PackageOptions(c)
	if err := cmp.Or(planErr, givenErr); err != nil {
		return err
	}
	if r.options.Arming {
		if err := checkArmable(plan); err != nil {
			return err
		}
	}
	if err := cmp.Or(checkChoices(c, plan, given), r.checkTerms(c, plan.Terms(), given)); err != nil {
		return err
	}
	r.options.Approved = plan
	return r.takeFromPlan(c, plan, approval.Settings)
}

// referToPlan is for history and rollback, which install none of it. A rollback drains the same nodes, so it needs the same hooks.
func (r *nodeRun) referToPlan(c *cli.Context) error {
	if !c.IsSet("plan") {
		return nil
	} else if c.IsSet("change") {
		return cmdline.Usage("--plan and --change both name a change; leave one out")
	}
	plan, err := readPlan(c)
	if err != nil {
		return err
	}
	hooks := slices.DeleteFunc(plan.Terms(), func(t approval.Term) bool { return t.Option != "hook" })
	if err := r.checkTerms(c, hooks, agent.PackageOptions{}); err != nil {
		return err
	}
	ofTheWindow := func(setting string) bool { return setting == "reason" || setting == "not-after" }
	return r.takeFromPlan(c, plan, slices.DeleteFunc(slices.Clone(approval.Settings), ofTheWindow))
}

func checkChoices(c *cli.Context, plan *approval.Plan, given agent.PackageOptions) error {
	reboot, planned := upgrade.Reboot(strings.ToLower(c.String("reboot"))), upgrade.Always
	if saved := plan.Options["reboot"]; len(saved) > 0 {
		planned = upgrade.Reboot(strings.ToLower(saved[0]))
	}
	chosen := given.WithoutWaivers()
	unapproved := approval.Lacking(approval.PackageTerms(given), plan.Terms())
	switch {
	case c.IsSet("to") || c.IsSet("save"):
		return cmdline.Usage("--plan goes with neither --to nor --save")
	case !sameAsJSON(chosen, agent.PackageOptions{}) && !sameAsJSON(chosen, plan.Packages.WithoutWaivers()):
		return cmdline.Usage("the package options are not those of the plan; leave them out")
	case len(unapproved) > 0:
		return cmdline.Usage("the plan was not approved with %s; leave that out", unapproved[0].Word())
	case c.IsSet("reboot") && reboot != planned && (reboot != upgrade.Never || planned == upgrade.Always):
		return cmdline.Usage("the plan has --reboot=%s; leave that option out", planned)
	}
	return nil
}

func sameAsJSON(a, b any) bool {
	first, _ := json.Marshal(a)
	second, _ := json.Marshal(b)
	return string(first) == string(second)
}

// checkTerms refuses a command that lacks a hook, a waiver or the alert gate. A mere look needs only what changes its packages.
func (r *nodeRun) checkTerms(c *cli.Context, terms []approval.Term, given agent.PackageOptions) error {
	wanted := slices.DeleteFunc(terms, func(t approval.Term) bool { return !hasFlag(c, t.Option) })
	lacking := approval.Lacking(wanted, approval.TermsOf(recordedOptions(c), given))
	if len(lacking) == 0 {
		return nil
	}
	var words []string
	for _, term := range lacking {
		words = append(words, term.Word())
	}
	lack := &problem.Problem{
		Cause: "the plan was approved with " + quoted(words) + ", and only the command line can give that",
		Next:  "if you agree, run: " + c.App.HelpName + " " + quoted(append(typedWithoutPasswords(c), words...)),
	}
	if r.errand == lifecycle.ToPlan && !slices.ContainsFunc(lacking, approval.Term.ShapesTransaction) {
		fmt.Fprintf(c.App.ErrWriter, "warning: %s; a run refuses without it\n", lack.Cause)
		return nil
	}
	return cmdline.Exit{Code: cmdline.ExitNo, Err: lack}
}

func hasFlag(c *cli.Context, name string) bool {
	return slices.ContainsFunc(c.Command.Flags, func(flag cli.Flag) bool { return flag.Names()[0] == name })
}

// quoted can be pasted into a shell, and moves no cursor.
func quoted(words []string) string { return strings.Map(layout.Visible, shellquote.Join(words...)) }

// freeFormSSHOption can hold anything, and so a password too.
var freeFormSSHOption = regexp.MustCompile(`(?i)(\w*command|setenv)[= ].*`)

func typedWithoutPasswords(c *cli.Context) []string {
	words := cmdline.Typed(c)
	for i, word := range words {
		isValueOf := func(option string) bool { return word == c.String(option) || word == "--"+option+"="+c.String(option) }
		if isValueOf("reason") || isValueOf("jump") { // either can look like a login
			words[i] = redact.Prose(word)
		} else {
			words[i] = freeFormSSHOption.ReplaceAllString(redact.String(word), "${1}="+redact.Hidden)
		}
	}
	return words
}

// plainUser has nothing that a shell would act on, as OpenSSH puts the name into the commands of its own configuration.
var plainUser = regexp.MustCompile(`^\w[\w.@-]*$`)

// takeFromPlan fills in the nodes and some settings, unless they are given.
func (r *nodeRun) takeFromPlan(c *cli.Context, plan *approval.Plan, settings []string) error {
	r.plan = plan
	sameInventory := c.IsSet("inventory") && slices.Contains(plan.Options["inventory"], anchored(c.String("inventory")))
	chosen := slices.ContainsFunc(choosingNodes, c.IsSet)
	r.wholePlan = !chosen || sameInventory
	warnOfOwnOptions(c, plan, chosen)
	for _, name := range settings {
		ofTheInventory := strings.HasPrefix(name, "ssh-") && c.Context.Value(joiningKey{}) != nil // a play's hosts have their own
		if c.IsSet(name) || !hasFlag(c, name) || ofTheInventory {
			continue
		}
		for _, value := range plan.Options[name] {
			if name == "ssh-user" && !plainUser.MatchString(value) {
				return cmdline.Usage("the plan's SSH user is %q; if that is right, give it with --ssh-user", value)
			} else if err := c.Set(name, value); err != nil {
				return cmdline.Usage("cannot use the plan's --%s: %w", name, err)
			}
		}
	}
	if chosen {
		return nil
	}
	return c.Set("node", strings.Join(plan.Names(), ","))
}

// warnOfOwnOptions explains beforehand why a login or a download may fail.
func warnOfOwnOptions(c *cli.Context, plan *approval.Plan, nodesChosen bool) {
	var own []string
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		_, recorded := plan.Options[name]
		accountedFor := slices.Contains(approval.Settings, name) || slices.Contains(approval.Required, name) || nodesChosen && slices.Contains(choosingNodes, name)
		if recorded && !c.IsSet(name) && !accountedFor {
			own = append(own, "--"+name)
		}
	}
	if own != nil {
		fmt.Fprintf(c.App.ErrWriter, "note: the plan was made with %s, which a plan does not supply; give your own if you need them\n", strings.Join(own, ", "))
	}
}

// keepToPlan comes once the options have been read, and the cluster too.
func (r *nodeRun) keepToPlan(cluster *gate.Snapshot) error {
	plan, hosts := r.plan, &r.rollout.Selection.Hosts
	if id := clusterID(cluster); id != plan.ClusterID {
		return cmdline.Exit{Code: cmdline.ExitNo, Err: problem.New("the plan is for cluster %s at %s, and this is cluster %s at %s", layout.OneLine(plan.ClusterID), layout.OneLine(plan.Server), id, r.server).
			Then("check --kubeconfig and --context")}
	}
	if r.errand == lifecycle.ToStage || r.options.Arming { // which can be done before the cluster gets there
		r.options.To = plan.Target()
	}
	if !r.wholePlan || len(*hosts) == 0 {
		return nil
	}
	var planned []rollout.Target
	for _, node := range plan.Nodes {
		i := slices.IndexFunc(*hosts, func(target rollout.Target) bool { return target.Host == node.Host })
		if i < 0 {
			return cmdline.Exit{Code: cmdline.ExitNo, Err: problem.New("the inventory no longer has %q, which is node %q of the plan", node.Host, node.Name).Then("put it back, or choose the nodes with --node")}
		}
		planned = append(planned, (*hosts)[i])
	}
	*hosts = planned
	return nil
}
