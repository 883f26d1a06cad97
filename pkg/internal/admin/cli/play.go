package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/play"
	"rhel-upgrade/pkg/internal/admin/report"
	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/nodereport"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

// playCommand is started by the Ansible role, with a listening socket for its standard input.
func playCommand() *cli.Command {
	return &cli.Command{Name: "play", Hidden: true, Flags: []cli.Flag{&cli.IntFlag{Name: "ansible-pid"}}, Action: func(c *cli.Context) error {
		listener, err := net.FileListener(os.Stdin)
		if err != nil || c.Int("ansible-pid") < 1 {
			return cmdline.Usage("this command is the Ansible role's own; run playbooks/upgrade.yml")
		}
		server := &play.Server{}
		server.Runner = &playRunner{
			ctx: c.Context, server: server, joined: map[string]*hostOfPlay{}, failed: map[string]bool{},
			ansibleBegan: startOf(c.Int("ansible-pid")), began: time.Now(), change: cmdline.NewChangeID(),
		}
		server.Serve(listener, c.Int("ansible-pid"), cmdline.InterruptsOf(c.Context).Interrupt)
		return nil
	}}
}

// startOf is when a process was started, or now on a system that does not say.
func startOf(pid int) time.Time {
	if process, err := procfs.NewProc(pid); err == nil {
		if stat, err := process.Stat(); err == nil {
			if seconds, err := stat.StartTime(); err == nil {
				return time.UnixMilli(int64(seconds * 1000))
			}
		}
	}
	return time.Now()
}

// playRunner implements play.Runner. A playbook that applies the role to one batch after another has several runs,
// which share the change, the deadline, the requests to stop and the failures.
type playRunner struct {
	ctx    context.Context
	server *play.Server
	joined map[string]*hostOfPlay

	ansibleBegan, began time.Time
	change              string
	stopsBefore         map[string]string
	// failed has the hosts whose upgrade has, until a later one succeeds.
	failed map[string]bool
}

// hostOfPlay is a host's command line, read and not yet run.
type hostOfPlay struct {
	*nodeRun
	c *cli.Context
}

// joiningKey has a command line stop short of its run, and leaves that in the *hostOfPlay that it names.
type joiningKey struct{}

// notInAPlay are the options that do what the play itself has to.
var notInAPlay = map[string]string{
	"node": "choose the hosts with --limit", "until": "use stage.yml to stop after staging",
	"ask-sudo-password": "use --ask-become-pass",
}

func (p *playRunner) Join(request play.Request) error {
	host := &hostOfPlay{}
	ctx := context.WithValue(p.ctx, joiningKey{}, host)
	if err := cmdline.RunWithin(ctx, newApp("rhel-upgrade"), append([]string{"rhel-upgrade"}, request.Words...), &p.server.Screen, &p.server.Progress); err != nil {
		return cmdline.ExitOf(err).Err
	} else if host.nodeRun == nil {
		return problem.New("with these options rhel-upgrade works on no node").Then("leave out --help")
	}
	if request.OnlyStage {
		host.errand, host.print, host.conclude = lifecycle.ToStage, nodereport.Results, nil
		host.c.Command.Name = "stage" // for status and the log
	}
	if err := host.addHooks(request); err != nil {
		return err
	}
	target := &host.rollout.Selection.Hosts[0]
	target.Host, target.Options = request.Host, &host.options
	target.SSH.SudoPassword = cmp.Or(request.SudoPassword, target.SSH.SudoPassword)
	p.joined[request.Host] = host
	return nil
}

// join comes before anything is asked for, or read from a cluster.
func (h *hostOfPlay) join(r *nodeRun, c *cli.Context) error {
	for _, name := range slices.Concat([]string{"until", "ask-sudo-password"}, choosingNodes) {
		if c.IsSet(name) && name != "ssh-host" {
			return problem.New("--%s cannot work in a play", name).Then("leave it out, and %s", cmp.Or(notInAPlay[name], notInAPlay["node"]))
		}
	}
	h.nodeRun, h.c, r.ofAPlay = r, c, true
	return r.readNodeFlags(c)
}

func (h *hostOfPlay) addHooks(request play.Request) error {
	if h.options.Arming && len(request.Hooks) > 0 {
		return problem.New("the host has a %s hook, and the MCO, which drains and reboots an armed node, runs none", request.Hooks[0]).
			Then("use upgrade.yml after the cluster's update; or, to arm without the hook, set its variable to an empty string")
	}
	if h.c.IsSet("hook-timeout") && !h.c.IsSet("hook") && len(request.Hooks) > 0 && h.plan == nil {
		return problem.New("--hook-timeout cannot end a play's tasks").Then("leave it out, and give the hook's tasks Ansible's keyword timeout")
	}
	if h.errand == lifecycle.ToUpgrade {
		for _, point := range request.Hooks {
			h.options.Hooks[point] = append(h.options.Hooks[point], play.HookOf(request.Host))
		}
	}
	return nil
}

// ofTheWholeRun are the options that cannot differ from host to host.
var ofTheWholeRun = []string{
	"kubeconfig", "context", "to", "change", "save", "dry-run", "discard", "log-file", "parallel", "wait-timeout",
	"not-after", "max-unavailable", "canary", "soak", "wait-for-workloads", "alerts", "alert-severity", "count-alerts", "ignore-alert",
}

func (h *hostOfPlay) differenceFrom(first *hostOfPlay) string {
	for _, name := range ofTheWholeRun {
		if h.c.String(name) != first.c.String(name) {
			return "--" + name
		}
	}
	switch {
	case (h.plan == nil) != (first.plan == nil), h.plan != nil && (h.plan.ClusterID != first.plan.ClusterID || h.plan.Target() != first.plan.Target()):
		return "--plan"
	case h.c.IsSet("save") && !sameAsJSON(h.options.Packages, first.options.Packages):
		return "package options, of which a saved plan has one set"
	case h.c.IsSet("save"):
		own, others := h.optionsToSave(h.c), first.optionsToSave(first.c)
		for _, name := range slices.Concat(approval.Settings, approval.Required) {
			if !sameAsJSON(own[name], others[name]) {
				return "--" + name + ", which a saved plan has for all its nodes or for none"
			}
		}
	}
	return ""
}

func (p *playRunner) Run(hosts []string, board *play.Board) ([]noderesult.Result, error) {
	defer clear(p.joined)
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return p.joined[host] == nil }) // a condition has skipped those
	if len(hosts) == 0 {
		return nil, errors.New("no host has joined the run")
	}
	first, err := p.merge(hosts)
	if err != nil {
		return nil, err
	}
	if first.errand == lifecycle.ToUpgrade {
		first.board = board
	}
	upgrades := first.errand == lifecycle.ToUpgrade && !first.options.Rollback
	for _, host := range slices.Sorted(maps.Keys(p.failed)) {
		if upgrades && !slices.Contains(hosts, host) {
			return nil, problem.New("not started, as %s has failed earlier in this playbook", host).Then("remove the cause of that, then run the playbook again")
		}
	}
	first.stopsBefore, first.playBegan = p.stopsBefore, p.ansibleBegan
	err = withLog(first.c, func(log *report.Log) error { return first.runLogged(first.c, log) })
	if first.session != nil {
		p.stopsBefore = first.session.StopsBefore
	}
	for _, result := range first.results {
		if upgrades && result.Outcome == noderesult.Failed {
			p.failed[result.Host] = true
		} else if upgrades && len(result.Problems) == 0 {
			delete(p.failed, result.Host)
		}
	}
	return first.results, cmdline.ExitOf(err).Err
}

// merge makes the first host's command one for all the hosts.
func (p *playRunner) merge(hosts []string) (*hostOfPlay, error) {
	var targets []rollout.Target
	var first *hostOfPlay
	for _, name := range hosts {
		host := p.joined[name]
		first = cmp.Or(first, host)
		if differs := host.differenceFrom(first); differs != "" {
			return nil, problem.New("a play is one run, and %s and %s differ in %s", hosts[0], name, differs).Then("give them the same, or play them apart with --limit")
		}
		targets = append(targets, host.rollout.Selection.Hosts...)
	}
	first.rollout.Selection.Hosts = targets
	return first, p.makeItThePlays(first)
}

func (p *playRunner) makeItThePlays(h *hostOfPlay) (err error) {
	if installs := h.errand.Asks() || h.errand == lifecycle.ToStage; installs && !h.options.Rollback && !h.c.IsSet("change") && h.plan == nil {
		h.options.Author.Change = hoststate.ChangeRef{ID: p.change, Reason: h.options.Author.Reason, At: p.began.UTC().Truncate(time.Second)}
	}
	if !h.rollout.NotAfter.IsZero() {
		h.rollout.NotAfter, err = parseTime(h.c.String("not-after"), p.began)
	}
	return err
}
