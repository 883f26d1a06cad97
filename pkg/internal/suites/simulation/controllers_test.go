package simulation

import (
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/admin/cluster"
)

const (
	settleInterval = time.Second
	notReadyAfter  = 40 * time.Second
)

func (w *world) settleSoon() {
	if !w.settling {
		w.settling = true
		w.after(max(settleInterval, 10*cluster.Pace(len(w.machines)))+w.jitter("controllers", settleInterval), w.settle)
	}
}

// settle is one pass of the kubelets, the scheduler and the MCO. Whatever changes something has it run again.
func (w *world) settle() {
	w.settling = false
	for _, m := range w.machines {
		if !m.deleted {
			m.runDaemon()
			m.runDrainController()
			m.runKubelet()
		}
	}
	for _, pool := range []string{"infra", "worker"} {
		w.pick(pool)
	}
}

func (m *machine) connected() bool { return m.up && !time.Now().Before(m.blipEnds) }

func (m *machine) runKubelet() {
	if !m.kubelet && time.Since(m.kubeletGone) >= notReadyAfter || time.Now().Before(m.blipEnds) {
		m.report(false)
	}
	if m.ready() && !m.node.Spec.Unschedulable && m.bound == m.evicted {
		m.bound += 2
	}
	if !m.kubelet || !m.connected() {
		return
	}
	m.report(true)
	if m.podBoot != m.boot || m.podFails != m.suffers(daemonSetFails) {
		m.inThisBoot(8*time.Second, func() { m.podBoot, m.podFails = m.boot, m.suffers(daemonSetFails) })
	}
	m.bound, m.evicted = m.bound-m.evicted, 0
	m.running = m.bound
	m.reportVolumes()
	if !m.daemon {
		m.daemon = true
		m.w.settleSoon()
	}
}

// unavailable is the MCO's own test.
func (m *machine) unavailable() bool { return m.node.Spec.Unschedulable || !m.idle() }

func (m *machine) idle() bool {
	return m.ready() && m.has("state") == "Done" && m.has("currentConfig") == m.has("desiredConfig")
}

func (w *world) count(pool string, test func(*machine) bool) (count int) {
	for _, m := range w.machines {
		if m.pool == pool && !m.deleted && test(m) {
			count++
		}
	}
	return count
}

func (w *world) pick(pool string) {
	if w.paused() {
		return
	}
	room := w.maxUnavailable[pool] - w.count(pool, (*machine).unavailable)
	for _, m := range w.machines {
		if room > 0 && m.pool == pool && !m.deleted && !m.picked && m.has("desiredConfig") != w.target() && (w.picksCordoned || !m.unavailable()) {
			// It works from a cache, so its write lands after its count.
			room, m.picked, m.wasOut = room-1, true, true
			w.after(w.jitter(m.name, settleInterval/2), func() {
				m.picked = false
				m.annotate("desiredConfig", w.target())
			})
		}
	}
}

func (m *machine) mcoWantsCordon() bool { return strings.HasPrefix(m.has("desiredDrain"), "drain-") }

func (m *machine) runDrainController() {
	request := m.has("desiredDrain")
	if request == m.has("lastAppliedDrain") {
		return
	}
	m.setCordon(m.mcoWantsCordon(), "MCO")
	if m.mcoWantsCordon() && m.bound > 0 {
		if m.evicted < m.bound && !time.Now().Before(m.w.pdbBlocks) {
			m.evicted = m.bound
			m.w.settleSoon()
		}
		if m.kubelet && m.connected() {
			m.w.after(5*time.Second, m.w.settleSoon)
		}
		return
	}
	m.annotate("lastAppliedDrain", request)
}

func (m *machine) runDaemon() {
	desired := m.has("desiredConfig")
	switch {
	case !m.daemon || !m.connected() || m.stopping:
	case m.drift && !m.updating:
		m.annotate("reason", `content mismatch for file "/etc/containers/storage.conf"`)
		m.annotate("state", "Degraded")
	case m.config != desired:
		m.updating = true
		if m.has("state") != "Degraded" { // a Degraded node stays so while it updates
			m.annotate("state", "Working")
		}
		if strings.HasSuffix(desired, "reload") && m.config != oldConfig {
			m.config, m.drift = desired, false
			m.w.settleSoon()
		} else if m.annotate("desiredDrain", "drain-"+desired); m.has("lastAppliedDrain") == "drain-"+desired {
			m.config, m.drift, m.thisBootEndsFor = desired, false, desired
			m.reboot()
		}
	case m.has("currentConfig") != desired || m.has("state") != "Done":
		m.annotate("desiredDrain", "uncordon-"+desired)
		if m.has("lastAppliedDrain") == "uncordon-"+desired {
			m.updating = false
			m.annotate("currentConfig", desired)
			m.annotate("state", "Done")
		}
	}
}
