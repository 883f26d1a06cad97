package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/remote"
	"rhel-upgrade/pkg/internal/rollout"
	"rhel-upgrade/pkg/internal/upgrade"
)

// Commands with no --reboot-timeout wait this long for a host that they have lost.
const reconnectPatience = 2 * time.Minute

// nodeRun is a command that works on nodes over SSH.
type nodeRun struct {
	command upgrade.Command
	options upgrade.Options
	rollout rollout.Options
	print   func(io.Writer, []upgrade.Result) error
}

func nodeFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(own, selectionFlags(), sshFlags(), clusterFlags())
}

// readPackageFlags takes in the options of a command that resolves a transaction.
func (r *nodeRun) readPackageFlags(c *cli.Context) error {
	var toErr, packagesErr, proxyErr error
	r.options.To, toErr = targetRelease(c, r.command == upgrade.CommandArm)
	r.options.Packages, packagesErr = packageOptions(c)
	r.options.Proxy, proxyErr = proxyOptions(c)
	r.options.PreferClusterProxy, r.options.NoTLSVerify = c.Bool("prefer-cluster-proxy"), c.Bool("no-tls-verify")
	r.options.TryBlockedDrain = c.Bool("try-blocked-drain")
	return cmp.Or(toErr, packagesErr, proxyErr)
}

func (r *nodeRun) run(c *cli.Context) error {
	ssh, err := sshSettings(c)
	if err != nil {
		return err
	}
	if r.rollout.Selection, err = selection(c, ssh); err != nil {
		return err
	}
	if r.rollout.Parallel = c.Int("parallel"); r.rollout.Parallel < 1 {
		return usage("--parallel must be at least 1")
	}
	config, err := restConfig(c)
	if err != nil {
		return err
	}
	client, err := cluster.New(config)
	if err != nil {
		return usage("cannot use the kubeconfig: %w", err)
	}

	progress, stopProgress := startProgress(c)
	dialer := &remote.Dialer{AskPassphrase: func(file string) (passphrase string, err error) {
		progress.Aside(func() { passphrase, err = askPassphrase(file) })
		return passphrase, err
	}}
	if r.command == upgrade.CommandUpgrade && !c.Bool("yes") && isTerminal(os.Stdin) && isTerminal(c.App.ErrWriter) {
		r.rollout.Confirm = func(plans []upgrade.Result) (yes bool) {
			progress.Aside(func() { yes = confirm(c, plans) })
			return yes
		}
	}
	r.options.RebootTimeout = cmp.Or(r.options.RebootTimeout, reconnectPatience)
	session := &upgrade.Session{Command: r.command, Options: r.options, Cluster: client, Dialer: dialer, Progress: progress, Interrupted: c.Context}
	results, err := rollout.Run(session, r.rollout)
	stopProgress()
	if _, refused := errors.AsType[*problem.Problem](err); refused {
		return exit{exitNo, err}
	} else if err != nil {
		return err
	}

	return printResults(c, results, r.print)
}
