package simulation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/healthcheck"
	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/play"
	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/admin/upgrade/journal"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

const (
	// longestRun is far more than all of a run's limits together.
	longestRun = 12 * time.Hour
	// longestWait is more than the wait timeout and an outage together.
	longestWait    = 15 * time.Minute
	installTimeout = 2 * time.Minute
	rebootTimeout  = 3 * time.Minute
)

// client is one run of the tool, and the world as that run reaches it.
type client struct {
	runSpec
	w                *world
	view             *cluster.View
	showing, rolling bool
	links            map[*link]bool
	stop             context.CancelFunc
	died             chan struct{}

	// batch has the nodes that its play has come to last.
	batch []string
	// agreed has the nodes that the admin said yes to, and is nil until then.
	agreed                         []string
	notAfter, interruptedAt        time.Time
	dead, ended, wasCutOff         bool
	apiBack, watchBack, outputBack time.Time
	traps                          map[string]bool
	passwordTried                  map[string]bool
	stepBegan                      map[string]time.Time
	turns                          map[string]*turn
	pacing
	credentials
	undoing
}

// play is the whole life of a run.
func (w *world) play(spec runSpec) (results []noderesult.Result) {
	time.Sleep(spec.startsAt)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	c := &client{
		runSpec: spec, w: w, view: &cluster.View{}, links: map[*link]bool{}, stop: stop, died: make(chan struct{}),
		traps: map[string]bool{}, passwordTried: map[string]bool{}, stepBegan: map[string]time.Time{}, turns: map[string]*turn{},
	}
	c.asked, c.foundBegun = map[*machine]hoststate.ChangeRef{}, map[*machine]bool{}
	options := rollout.Options{Selection: rollout.Selection{Nodes: spec.nodes, All: spec.nodes == nil}, Parallel: spec.parallel, Until: spec.until}
	options.Canaries = spec.canaries
	if spec.alerts {
		options.Alerts = c
	}
	if spec.window != 0 {
		c.notAfter = time.Now().Add(spec.window)
		options.NotAfter = c.notAfter
	}
	if spec.answer != "" {
		options.Confirm = c.confirm
	}
	if spec.serial > 0 {
		board := play.NewBoard()
		defer board.End()
		options.Play = board
		go c.goThroughBatches(board)
	}
	w.do(func() {
		w.log("%s starts: %+v", c.name, spec)
		w.clients = append(w.clients, c)
		c.view.Show(w.read(), nil)
		c.began = time.Now()
		if spec.tokenLasts != 0 {
			c.logIn(time.Now().Add(spec.tokenLasts))
		}
	})
	overdue := time.AfterFunc(longestRun, func() {
		w.do(func() {
			w.rule(false, "%s has not ended after %s", c.name, longestRun)
			c.kill()
		})
	})
	defer overdue.Stop()
	results, err := rollout.Run(ctx, c.session(), c.dial, options)
	w.do(func() {
		_, refused := errors.AsType[*problem.Problem](err)
		w.rule(err == nil || refused && c.back && !w.calm, "%s could not start: %v", c.name, err)
		c.ended = true
		if !c.dead {
			c.checkReport(results)
		}
	})
	return results
}

func (c *client) session() *upgrade.Session {
	options := upgrade.Options{DrainTimeout: 3 * time.Minute, RebootTimeout: rebootTimeout, WaitTimeout: 5 * time.Minute, HookTimeout: time.Minute, Hooks: map[string][]string{}}
	options.InstallTimeout, options.Rollback, options.RollbackOptions.OnFailure = hoststate.Timeout(installTimeout), c.back, c.backOnFailure
	options.Reboot, options.Soak, options.WaitForWorkloads = c.reboot, c.soak, c.waitsForWorkloads
	options.Author.Change, options.Arming = c.ownChange(), c.errand == lifecycle.ToArm
	if options.Arming && c.w.update != "" {
		options.To = patchRelease
	}
	for _, point := range lifecycle.HookPoints {
		options.Hooks[point] = []string{point}
	}
	holder := lease.Holder{Name: c.name, Process: c.name, Dead: func(process string) (dead bool) {
		c.w.do(func() {
			dead = c.local && slices.ContainsFunc(c.w.clients, func(other *client) bool { return other.name == process && other.local && (other.dead || other.ended) })
		})
		return dead
	}}
	return &upgrade.Session{
		Errand: c.errand, Options: options, Cluster: c, View: c.view, Leases: &lease.Keeper{Store: c, Holder: holder}, Hooks: c, Evidence: c, Progress: c,
		HealthCheck: &healthcheck.Leases{API: c}, Login: c,
	}
}

func (c *client) confirm(question rollout.Question) bool {
	time.Sleep(c.awayFor + c.w.jitter(c.name, 20*time.Second))
	c.w.do(func() {
		c.w.log("%s is answered %s", c.name, c.answer)
		c.w.changedAt = time.Now()
		for _, plan := range question.Plans {
			if c.answer == "y" && plan.Plan != nil && plan.Plan.Work {
				c.agreed = append(c.agreed, plan.Node)
			}
		}
		for node := range question.Held {
			if c.answer == "y" {
				c.agreed = append(c.agreed, node)
			}
		}
	})
	return c.answer == "y"
}

func (c *client) interrupt() {
	c.stop()
	if c.interruptedAt.IsZero() {
		c.interruptedAt = time.Now()
	}
}

// kill lets the run's goroutines wind down, but nothing that they do reaches the world.
func (c *client) kill() {
	if !c.dead {
		c.dead = true
		close(c.died)
		c.stop()
	}
}

// Run is a hook, whose program is the name of its point.
func (c *client) Run(ctx context.Context, point string, env []string, _ func(string)) (err error) {
	m, hangs := c.w.machine(strings.TrimPrefix(env[1], "RHEL_UPGRADE_NODE=")), false
	c.w.do(func() {
		c.deed(m)
		hangs = c.hangs(m, "hook")
	})
	defer c.checkHookEnd(time.Now())
	if hangs {
		return c.hang(ctx)
	} else if err := sleep(ctx, c.w.jitter(c.name+m.name, 5*time.Second)); err != nil {
		return err
	}
	c.w.do(func() {
		if c.dead || c.hangs(m, "hook's failure") {
			err = errors.New("exit status 1")
			return
		}
		c.w.log("%s: %s's %s hook succeeds", m.name, c.name, point)
		m.hooked[point] = true
	})
	return err
}

func (c *client) Save(string, *gate.Snapshot, map[string]string) (string, error) { return "", nil }

func (c *client) Report(u journal.Update) {
	if u.Kind == journal.NodeJoined || u.Kind == journal.NodeEnded {
		return
	}
	var stalled time.Duration
	at := time.Now()
	c.w.do(func() { stalled = time.Until(c.outputBack) })
	time.Sleep(stalled)
	c.w.do(func() {
		c.noteStep(u, at)
		switch {
		case c.dead:
		case u.Kind == journal.StepBegan:
			c.w.seen["step "+u.Step] = true
			c.stepBegan[u.Node] = time.Now()
		case u.Kind == journal.StepDoing:
			c.checkPatience(u)
			c.noteWait(u.Text)
		case u.Kind != journal.StepSaid:
			c.w.log("%s: %s ends step %s %s", u.Node, c.name, u.Step, u.Text)
		}
	})
}
