package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/activity"
	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/admin/healthcheck"
	"rhel-upgrade/pkg/internal/admin/hook"
	"rhel-upgrade/pkg/internal/admin/hostconn"
	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/pages"
	"rhel-upgrade/pkg/internal/admin/play"
	"rhel-upgrade/pkg/internal/admin/remote"
	"rhel-upgrade/pkg/internal/admin/report"
	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/admin/upgrade/journal"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/redact"
)

const (
	// Commands with no --reboot-timeout wait this long for a host that they have lost.
	reconnectPatience = 2 * time.Minute
	defaultWait       = time.Hour
)

// nodeRun is a command that works on nodes over SSH.
type nodeRun struct {
	errand      lifecycle.Errand
	options     upgrade.Options
	rollout     rollout.Options
	evidenceDir string
	print       func(io.Writer, []noderesult.Result) error
	// conclude prints in place of that, for a command with a document or exit codes of its own.
	conclude func([]noderesult.Result) error
	// plan is that of --plan, and wholePlan says that the nodes are all of its.
	plan      *approval.Plan
	wholePlan bool

	// session and server are there once the cluster has been read.
	session *upgrade.Session
	server  string
	results []noderesult.Result

	// board is nil unless a play runs the hooks, and stopsBefore unless it has had a run before this one.
	board       *play.Board
	stopsBefore map[string]string
	ofAPlay     bool
	playBegan   time.Time
}

func waitTimeoutFlag() cli.Flag {
	return &cli.DurationFlag{Category: cmdline.TimeCategory, Name: "wait-timeout", Value: defaultWait, Usage: "give up waiting for another run, or for a turn, once the pool has not moved for `DURATION`"}
}

func nodeFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(own, selectionFlags(), sshFlags(), clusterFlags())
}

// changeFlags are for a command that changes hosts, or shows what one would do.
func changeFlags(own ...cli.Flag) []cli.Flag {
	return nodeFlags(append(own, cmdline.ReasonFlag(), logFileFlag())...)
}

// readPackageFlags takes in the options of a command that resolves a transaction. It comes before any others are read.
func (r *nodeRun) readPackageFlags(c *cli.Context) error {
	if c.IsSet("plan") && !r.options.Rollback {
		if err := r.followPlan(c); err != nil {
			return err
		}
	}
	var toErr, packagesErr, proxyErr, rollbackErr, timeoutErr error
	r.options.To, toErr = cmdline.TargetRelease(c, r.options.Arming && r.plan == nil)
	if r.options.Packages, packagesErr = cmdline.PackageOptions(c); r.options.Approved != nil {
		r.options.Packages = r.options.Approved.Packages
	}
	r.options.Proxy, proxyErr = cmdline.ProxyOptions(c)
	r.options.RollbackOptions, rollbackErr = cmdline.RollbackOptions(c)
	r.options.InstallTimeout, timeoutErr = cmdline.InstallTimeout(c)
	r.options.PreferClusterProxy, r.options.NoTLSVerify = c.Bool("prefer-cluster-proxy"), c.Bool("no-tls-verify")
	r.options.Command = cmp.Or(c.String("change"), rand.Text())
	r.options.TryBlockedDrain = c.Bool("try-blocked-drain")
	return cmp.Or(toErr, packagesErr, proxyErr, rollbackErr, timeoutErr)
}

func (r *nodeRun) run(c *cli.Context) error {
	if host, joining := c.Context.Value(joiningKey{}).(*hostOfPlay); joining {
		return host.join(r, c)
	}
	if err := r.readNodeFlags(c); err != nil {
		return err
	}
	return withLog(c, func(log *report.Log) error { return r.runLogged(c, log) })
}

func (r *nodeRun) readNodeFlags(c *cli.Context) error {
	ssh, err := sshSettings(c)
	if err != nil {
		return err
	}
	if r.rollout.Selection, err = selection(c, ssh); err != nil {
		return err
	}
	r.rollout.Parallel = c.Int("parallel")
	if r.rollout.Parallel < 1 {
		return cmdline.Usage("--parallel must be at least 1")
	}
	if c.IsSet("wait-timeout") && c.Duration("wait-timeout") <= 0 {
		return cmdline.ErrNoTime
	}
	r.options.WaitTimeout, r.options.RebootTimeout = cmp.Or(c.Duration("wait-timeout"), defaultWait), cmp.Or(r.options.RebootTimeout, reconnectPatience)
	r.options.Named = len(cmdline.CommaList(c, "node")) > 0
	r.options.IgnoreUnits, r.options.IgnoreDaemonSets = cmdline.CommaList(c, "ignore-unit"), cmdline.CommaList(c, "ignore-daemonset")
	if r.options.Author, err = cmdline.Author(c, r.options.Packages); err != nil {
		return err
	}
	return r.readChange(c)
}

func (r *nodeRun) runLogged(c *cli.Context, log *report.Log) error {
	own, client, err := connect(c)
	if err != nil {
		return err
	}
	r.rollout.Alerts = alertSource(c, own, client)

	// The watches outlast an interrupt, as nodes that are out of service are still seen through.
	watching, stopWatching := context.WithCancel(context.Background())
	defer stopWatching()
	abortRead := context.AfterFunc(c.Context, stopWatching)
	view, err := client.Watch(watching)
	abortRead()
	if err != nil {
		return err
	}
	r.server = redact.String(own.Server())
	if r.plan != nil {
		if err := r.keepToPlan(view.Now().Snapshot); err != nil {
			return err
		}
	}
	log.Begin(own.Server(), r.options.Author)

	progress, stopProgress := startProgress(c, log, r.rollout.NotAfter)
	own.TellTo(func(news string) {
		log.Print(news)
		progress.Aside(func() { fmt.Fprintln(c.App.ErrWriter, news) })
	})
	if r.errand.Asks() && asks(c) {
		r.rollout.Confirm = func(question rollout.Question) (yes bool) {
			progress.Aside(func() { yes = confirm(c, own.Server(), question) })
			log.Print("asked whether to go ahead: " + layout.Either(yes, "yes", "no"))
			return yes
		}
	}
	session := &upgrade.Session{
		Errand: r.errand, Options: r.options, Cluster: client, View: view, Leases: &lease.Keeper{Store: client, Holder: lease.ThisProcess()},
		HealthCheck: &healthcheck.Leases{API: client}, Login: own, OwnPod: upgrade.FindOwnPod(),
		Hooks: hookPrograms(c), Evidence: journal.EvidenceDir(r.evidenceDir), Progress: progress, StopsBefore: r.stopsBefore, PlayBegan: r.playBegan,
	}
	if r.board != nil {
		r.rollout.Play, session.Hooks = r.board, play.Hooks{Board: r.board, Programs: session.Hooks}
	}
	r.session = session
	if !r.errand.OnlyReads() {
		session.Leases.Holder.About = activity.About(c.Command.Name, session.Author(c.Context))
	}
	results, err := rollout.Run(c.Context, session, dialSSH(progress), r.rollout)
	r.results = results
	stopProgress()
	client.FlushEvents()
	if err != nil {
		return refusalOf(err)
	}
	if r.print != nil {
		log.Results(results, r.print)
	}
	if r.conclude != nil {
		return r.conclude(results)
	}
	return cmdline.PrintResults(c, results, r.print)
}

func asks(c *cli.Context) bool { return !c.Bool("yes") && isTerminal(os.Stdin) }

// origin says where and when a page's facts were read.
func (r *nodeRun) origin() pages.Origin {
	return pages.Origin{Server: r.server, ClusterID: clusterID(r.session.View.Now().Snapshot), Time: time.Now()}
}

// refusalOf is for a choice of nodes that does not fit the cluster.
func refusalOf(err error) error {
	if _, mistyped := errors.AsType[rollout.NoSuchPool](err); mistyped {
		return cmdline.Exit{Code: cmdline.ExitUsage, Err: err}
	} else if _, refused := errors.AsType[*problem.Problem](err); refused {
		return cmdline.Exit{Code: cmdline.ExitNo, Err: err}
	}
	return err
}

func hookPrograms(c *cli.Context) *hook.Programs {
	programs := &hook.Programs{}
	if kubeconfig := c.String("kubeconfig"); kubeconfig != "" {
		programs.Env = []string{"KUBECONFIG=" + kubeconfig}
	}
	cmdline.InterruptsOf(c.Context).BeforeExit.Store(new(programs.Kill))
	return programs
}

func dialSSH(progress *report.Progress) hostconn.Dial {
	dialer := &remote.Dialer{AskPassphrase: func(file string) (passphrase string, err error) {
		progress.Aside(func() { passphrase, err = askPassphrase(file) })
		return passphrase, err
	}}
	return func(ctx context.Context, settings remote.Settings, addresses []string, alive func()) (hostconn.Link, error) {
		return dialer.Dial(ctx, settings, addresses, alive)
	}
}
