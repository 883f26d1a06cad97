package simulation

import (
	"context"
	"maps"
	"strconv"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/install"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type packages int

const (
	oldPackages packages = iota
	halfInstalled
	newPackages
)

type keptSet struct {
	record time.Time
	change hoststate.ChangeRef
	used   bool
}

// machine is a Node and the host behind it.
type machine struct {
	nodeSpec
	w *world

	// node is replaced and never changed, since snapshots share it.
	node    *corev1.Node
	deleted bool
	// cordonBy is a run's name, "admin" or "MCO".
	cordonBy        string
	cordonChanged   time.Time
	cordonChangedBy string
	// bound pods are the API server's; evicted ones are those of them that wait for the kubelet. running is the host's truth.
	bound, evicted, running int

	boot                     int
	up, stopping             bool
	kubelet                  bool
	daemon, updating, picked bool
	drift                    bool
	config                   string
	installed, booted        packages
	installing               bool
	staged                   []release.Version
	run                      *hoststate.Run
	arm                      *hoststate.Arm
	footprint                install.Footprint
	heldThisBoot             bool
	// thisBootEndsFor and lastBootEndedFor are the configs that MCD has told the journal it reboots into.
	thisBootEndsFor, lastBootEndedFor string
	// power lasts as long as this boot.
	power    context.Context
	powerOff context.CancelFunc
	// podBoot and podFails are what the kubelet last said of the DaemonSet's pod.
	podBoot     int
	podFails    bool
	podRestarts int32
	// brought says that the last install had packages to change.
	brought bool
	// kept is nil if the host has no way back.
	kept                  *keptSet
	kubeletGone, blipEnds time.Time
	// lastDown is when the kubelet was last known not to work.
	lastDown time.Time

	// Faults that wait for their moment.
	installFails, refusesReboot, passwordRefused bool
	slowBoot, slowStop, slowInstall              time.Duration
	sshBack                                      time.Time

	neighbours
	ledger
}

func newMachine(w *world, spec nodeSpec) *machine {
	m := &machine{nodeSpec: spec, w: w, boot: 1, podBoot: 1, up: true, kubelet: !spec.dead, daemon: true, config: newConfig, bound: 2, running: 2}
	m.hooked = map[string]bool{}
	m.power, m.powerOff = context.WithCancel(w.ctx)
	if spec.upToDate || spec.coreOS {
		m.installed, m.booted = newPackages, newPackages
	}
	if spec.upToDate && w.patch {
		m.kept, m.lastChange = &keptSet{change: spec.hadChange}, spec.hadChange
	}
	if w.rolling {
		m.config = oldConfig
	}
	m.node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: spec.name}}
	m.update(func(node *corev1.Node) {
		node.Annotations = map[string]string{
			mco + "currentConfig": m.config, mco + "desiredConfig": m.config, mco + "state": "Done",
			mco + "desiredDrain": "uncordon-" + m.config, mco + "lastAppliedDrain": "uncordon-" + m.config,
		}
		node.Labels = map[string]string{role + "worker": "", role + spec.pool: ""}
		node.Status.NodeInfo = corev1.NodeSystemInfo{SystemUUID: spec.name, MachineID: spec.name, OSImage: "Red Hat Enterprise Linux 8.10"}
		if spec.coreOS {
			node.Status.NodeInfo.OSImage = "Red Hat Enterprise Linux CoreOS"
		}
	})
	m.reportVolumes()
	m.report(true)
	if spec.dead {
		m.report(false)
	}
	if spec.cordoned {
		m.setCordon(true, "admin")
	}
	return m
}

func (m *machine) update(change func(*corev1.Node)) {
	node := *m.node
	node.Annotations, node.ResourceVersion = maps.Clone(node.Annotations), m.w.nextVersion()
	change(&node)
	m.node = &node
	m.w.apiChanged()
}

func (m *machine) has(key string) string { return m.node.Annotations[mco+key] }

func (m *machine) annotate(key, value string) {
	if m.has(key) != value {
		m.w.log("%s: %s is %s", m.name, key, value)
		m.update(func(node *corev1.Node) { node.Annotations[mco+key] = value })
	}
}

func (m *machine) setCordon(on bool, by string) {
	if m.node.Spec.Unschedulable == on {
		return
	}
	m.w.log("%s: cordon set to %v by %s", m.name, on, by)
	m.cordonChanged, m.cordonChangedBy = time.Now(), by
	m.update(func(node *corev1.Node) {
		node.Spec.Unschedulable, node.ManagedFields, m.cordonBy = on, nil, ""
		if on {
			m.cordonBy = by
		}
		if on && !m.cordonIsOurs() {
			node.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: by, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:unschedulable":{}}}`)}}
		}
	})
}

func (m *machine) cordonIsOurs() bool {
	return m.cordonBy != "" && m.cordonBy != "admin" && m.cordonBy != "MCO"
}

func (m *machine) ready() bool {
	return len(m.node.Status.Conditions) > 0 && m.node.Status.Conditions[0].Status == corev1.ConditionTrue
}

func (m *machine) bootID() string { return m.name + "-boot-" + strconv.Itoa(m.boot) }

// report is the kubelet's status, or with ready false the node controller's verdict on its silence.
func (m *machine) report(ready bool) {
	if ready == m.ready() && (!ready || m.node.Status.NodeInfo.BootID == m.bootID()) {
		return
	}
	m.w.log("%s: Ready is %v", m.name, ready)
	m.update(func(node *corev1.Node) {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
		if info, version := &node.Status.NodeInfo, map[bool]string{true: "1.31.4", false: "1.30.3"}[m.booted == newPackages || m.w.patch]; ready {
			node.Status.Conditions[0].Status = corev1.ConditionTrue
			info.BootID, info.KubeletVersion, info.ContainerRuntimeVersion = m.bootID(), "v"+version, "cri-o://"+version
		}
	})
}

// inThisBoot does something later, unless the host has gone down by then.
func (m *machine) inThisBoot(delay time.Duration, change func()) {
	boot := m.boot
	m.w.after(delay+m.w.jitter(m.name, 200*time.Millisecond), func() {
		if m.up && m.boot == boot {
			change()
			m.w.settleSoon()
		}
	})
}

func (m *machine) stopKubelet() {
	if m.kubelet {
		m.kubelet, m.kubeletGone = false, time.Now()
		m.w.after(notReadyAfter, m.w.settleSoon)
	}
}

func (m *machine) startKubelet() {
	rejectsConfig := m.w.oldKubeletDies && m.w.rolling && m.installed == oldPackages && m.config != oldConfig
	held := m.heldThisBoot || m.footprint.Hold == install.HoldEveryBoot
	m.kubelet, m.lastDown = !rejectsConfig && !m.dead && !held && !m.stopping && !m.suffers(kubeletExits), time.Now()
	m.w.rule(!m.kubelet || m.installed != halfInstalled, "%s starts its kubelet on half a transaction", m.name)
}

func (m *machine) suffers(from ailment) bool {
	return m.ailment == from && m.booted == newPackages && m.installed == newPackages
}

func (m *machine) reboot() {
	m.stopping = true
	m.inThisBoot(2*time.Second, func() { m.goDown(20 * time.Second) })
}

func (m *machine) goDown(length time.Duration) {
	m.w.log("%s: goes down", m.name)
	m.stopKubelet()
	m.powerOff()
	m.up, m.stopping, m.daemon, m.updating, m.installing, m.running = false, false, false, false, false, 0
	m.w.after(length+m.slowBoot+m.w.jitter(m.name, 10*time.Second), m.comeUp)
	m.slowBoot = 0
}

func (m *machine) comeUp() {
	m.w.log("%s: boots", m.name)
	m.up, m.boot, m.dead, m.booted = true, m.boot+1, false, m.installed
	m.power, m.powerOff = context.WithCancel(m.w.ctx)
	m.heldThisBoot = false
	m.lastBootEndedFor, m.thisBootEndsFor = m.thisBootEndsFor, ""
	startServices := func() { m.inThisBoot(2*time.Second, m.startKubelet) }
	if !m.footprint.BootUnit {
		startServices()
		return
	}
	hands := m.hands(nil)
	hands.inUnit(func() error { return install.Boot(hands.power, hands, time.Now()) }, startServices)
}
