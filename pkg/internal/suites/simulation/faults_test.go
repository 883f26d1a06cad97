package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/host/install"

	corev1 "k8s.io/api/core/v1"
)

type strike func(c *client, m *machine, length time.Duration)

var strikes = map[string]strike{
	"kill":      func(c *client, _ *machine, _ time.Duration) { c.kill() },
	"interrupt": func(c *client, _ *machine, _ time.Duration) { c.interrupt() },
	"partition": func(c *client, _ *machine, length time.Duration) { c.cutOff(length) },
	"outage": func(c *client, _ *machine, length time.Duration) {
		for _, other := range c.w.clients {
			other.cutOff(length)
		}
	},
	"lapsed login":   func(c *client, _ *machine, length time.Duration) { c.lapse(length) },
	"stale watch":    func(c *client, _ *machine, length time.Duration) { c.watchBack = time.Now().Add(length) },
	"stalled output": func(c *client, _ *machine, length time.Duration) { c.outputBack = time.Now().Add(length) },
	"lost install":   func(c *client, m *machine, _ time.Duration) { c.traps[m.name+" request to install"] = true },
	"hung login":     func(c *client, m *machine, _ time.Duration) { c.traps[m.name+" login"] = true },
	"hung request":   func(c *client, m *machine, _ time.Duration) { c.traps[m.name+" request"] = true },
	"hung hook":      func(c *client, m *machine, _ time.Duration) { c.traps[m.name+" hook"] = true },
	"failing hook":   func(c *client, m *machine, _ time.Duration) { c.traps[m.name+" hook's failure"] = true },

	"cut SSH":          func(_ *client, m *machine, length time.Duration) { m.sshBack = time.Now().Add(length) },
	"changed password": func(_ *client, m *machine, _ time.Duration) { m.passwordRefused = true },
	"failing install":  func(_ *client, m *machine, _ time.Duration) { m.installFails = true },
	"refused reboot":   func(_ *client, m *machine, _ time.Duration) { m.refusesReboot = true },
	"slow install":     func(_ *client, m *machine, length time.Duration) { m.slowInstall = length },
	"slow boot":        func(_ *client, m *machine, length time.Duration) { m.slowBoot = length },
	"program starts":   func(_ *client, m *machine, _ time.Duration) { m.harmless = false },
	"drift":            func(_ *client, m *machine, _ time.Duration) { m.drift = !m.coreOS },
	"power cut": func(_ *client, m *machine, length time.Duration) {
		if m.up {
			m.goDown(length)
		}
	},
	"finished by hand": func(_ *client, m *machine, length time.Duration) {
		m.installFails = true
		m.w.after(length, func() {
			if m.up && !m.stopping && !m.installing && m.installed == halfInstalled && !m.run.Rollback {
				m.installed, m.booted, m.footprint.Hold = newPackages, newPackages, install.NoHold
				m.report(false) // so that the next report has the new version
				m.startKubelet()
				m.w.settleSoon()
			}
		})
	},
	"dead kubelet": func(_ *client, m *machine, _ time.Duration) {
		if !m.coreOS && m.config != oldConfig && m.idle() && m.has("desiredConfig") == m.w.target() {
			m.dead = true
			m.stopKubelet()
		}
	},

	"blip": func(_ *client, m *machine, length time.Duration) { m.blip(length) },
	"blip everywhere": func(c *client, _ *machine, length time.Duration) {
		for _, m := range c.w.machines {
			m.blip(length)
		}
	},
	"cordon":   func(_ *client, m *machine, _ time.Duration) { m.setCordon(true, "admin") },
	"uncordon": func(_ *client, m *machine, _ time.Duration) { m.setCordon(false, "admin") },
	"relabel": func(_ *client, m *machine, _ time.Duration) {
		m.pool = map[string]string{"worker": "infra", "infra": "worker"}[m.pool]
		m.update(func(node *corev1.Node) { node.Labels = map[string]string{role + "worker": "", role + m.pool: ""} })
	},
	"delete": func(c *client, m *machine, _ time.Duration) {
		m.deleted = m != c.w.machines[0]
		c.w.apiChanged()
	},
	"alert":             func(c *client, _ *machine, length time.Duration) { c.w.alertEnds = time.Now().Add(length) },
	"silent monitoring": func(c *client, _ *machine, length time.Duration) { c.w.monitoringBack = time.Now().Add(length) },
	"slow workloads":    func(c *client, _ *machine, length time.Duration) { c.w.keepWorkloadsAway(length) },
	"pod crashes":       func(_ *client, m *machine, _ time.Duration) { m.podRestarts++ },
	"stop":              func(_ *client, m *machine, _ time.Duration) { m.requestStop() },
	"foreign Lease":     func(_ *client, m *machine, length time.Duration) { m.takeHealthLease(length) },
	"stuck volume":      (*client).stickVolume,
	"closed budget":     func(c *client, _ *machine, length time.Duration) { c.w.closeBudget(length) },
	"blocked evictions": func(c *client, _ *machine, length time.Duration) { c.w.pdbBlocks = time.Now().Add(length) },
	"new config":        func(c *client, _ *machine, _ time.Duration) { c.w.render("reboot") },
	"config to reload":  func(c *client, _ *machine, _ time.Duration) { c.w.render("reload") },
}

// Those that the centre has most to do with come up more often.
var faultKinds = append(slices.Sorted(maps.Keys(strikes)), "kill", "kill", "interrupt", "interrupt", "partition", "partition", "failing hook", "relabel")

// deed counts something that a run has done, and lets loose the faults that were waiting for it.
func (c *client) deed(m *machine) {
	w := c.w
	for _, f := range w.faults {
		if f.deed != w.deeds {
			continue
		}
		target := m
		if f.otherNode != "" {
			target = w.machine(f.otherNode)
		}
		strike := func() {
			if !w.calm {
				w.log("FAULT %s, at %s and %s, for %s", f.kind, c.name, target.name, f.length)
				strikes[f.kind](c, target, f.length)
				w.settleSoon()
				w.after(f.length, w.settleSoon)
			}
		}
		if f.delay == 0 {
			strike()
		} else {
			w.after(f.delay, strike)
		}
	}
	w.deeds++
}

func (c *client) cutOff(length time.Duration) {
	c.apiBack, c.watchBack, c.wasCutOff = time.Now().Add(length), time.Now().Add(length), true
}

// hangs springs a trap, once.
func (c *client) hangs(m *machine, what string) bool {
	set := len(c.traps) > 0 && c.traps[m.name+" "+what]
	if set {
		c.w.log("%s: %s meets a fault in a %s", m.name, c.name, what)
		delete(c.traps, m.name+" "+what)
	}
	return set
}

// hang ends only if the run gives up, or dies.
func (c *client) hang(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.died:
		return errDead
	}
}

func (m *machine) blip(length time.Duration) {
	m.blipEnds = time.Now().Add(length)
	m.report(false)
}

func (w *world) render(effect string) {
	w.configs = append(w.configs, fmt.Sprintf("rendered-%s-%d-%s", w.release(), len(w.configs), effect))
	w.apiChanged()
}

// calmDown ends the faults, and has the admin undo what only an admin can.
func (w *world) calmDown() {
	w.log("the faults stop")
	w.calm, w.pdbBlocks, w.budgetOpens = true, time.Time{}, time.Time{}
	for _, m := range w.machines {
		m.installFails, m.passwordRefused, m.slowBoot, m.sshBack, m.blipEnds = false, false, 0, time.Time{}, time.Time{}
		m.refusesReboot = false
		cured := m.suffers(kubeletExits)
		m.ailment, m.slowInstall = none, 0
		if cured && m.up && !m.installing {
			m.startKubelet()
		}
		if m.cordonBy == "admin" && !m.mcoWantsCordon() {
			m.setCordon(false, "admin")
		}
		// The MCO cannot update a node whose kubelet has died, and that node cannot be upgraded before it has.
		// Nor is a node rebooted again by the run that finds its install unconfirmed, as its kubelet may only be slow.
		if m.dead && (m.has("desiredConfig") != m.config || m.config != w.target() || m.run.Complete()) {
			m.dead = false
			m.startKubelet()
		}
	}
	w.settleSoon()
}
