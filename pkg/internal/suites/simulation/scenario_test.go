package simulation

import (
	"fmt"
	"math/rand/v2"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/common/hoststate"
)

// scenario is all that a seed decides.
type scenario struct {
	seed           uint64
	nodes          []nodeSpec
	maxUnavailable map[string]int
	// rolling starts before the MCO has given out the new config.
	rolling, oldKubeletDies bool
	// pausedFor is how long the pools then wait, and workloadsTake how long evicted pods need to be Ready elsewhere.
	pausedFor, workloadsTake time.Duration
	// patch makes the old packages of the same minor as the new, so that there is a way back.
	patch bool
	// update is how the cluster takes a patch release at updateAt: with a "reboot" or a "reload". It is empty if it takes none.
	update   string
	updateAt time.Duration
	// picksCordoned is an MCO up to 4.12.
	picksCordoned bool
	// healthCheck says that the cluster has Node Health Check.
	healthCheck bool
	// large leaves out the checks that go through every node after every event.
	large  bool
	runs   []runSpec
	faults []fault
}

type nodeSpec struct {
	name, pool                       string
	coreOS, upToDate, cordoned, dead bool
	// ailment is what the new packages do to it, until the faults stop.
	ailment ailment
	// harmless says that nothing uses the packages that are to change.
	harmless bool
	// newKernel says that they have a kernel among them.
	newKernel bool
	// hasVolumes says that its workloads have one, and its DaemonSet another.
	hasVolumes bool
	// hadChange is the earlier change that has brought it up to date. The zero value has no ID, as 0.2.0 left it.
	hadChange hoststate.ChangeRef
}

type ailment int

const (
	none ailment = iota
	unitFails
	kubeletExits
	daemonSetFails
)

type runSpec struct {
	name                string
	errand              lifecycle.Errand
	back, backOnFailure bool
	// change is the ID that it is given, as by a saved plan. Without one an upgrade is a change of its own, and a rollback is for the newest.
	change                    string
	startsAt                  time.Duration
	reboot                    upgrade.Reboot
	canaries                  int
	soak                      time.Duration
	alerts, waitsForWorkloads bool
	// nodes is empty for all.
	nodes    []string
	parallel int
	until    string
	// window is how long after its start --not-after comes, if it is not zero.
	window time.Duration
	// answer is empty where there is no terminal.
	answer string
	// awayFor is how long the admin leaves the prompt, and with it the run's Leases, standing.
	awayFor time.Duration
	// tokenLasts is zero for a login that does not end.
	tokenLasts time.Duration
	// serial is the size of a play's batches. It is zero for a run that is no play.
	serial int
	// local runs can see that each other's process is dead.
	local bool
}

// fault strikes a while after the runs' so-manyth deed, and by default at that deed's run and node.
type fault struct {
	kind          string
	deed          int
	delay, length time.Duration
	otherNode     string
}

func (f fault) String() string {
	return fmt.Sprintf("%s %s after deed %d, for %s %s", f.kind, f.delay, f.deed, f.length, f.otherNode)
}

type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d dice) upTo(limit time.Duration) time.Duration {
	return time.Duration(d.Int64N(limit.Milliseconds())) * time.Millisecond
}

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

const deedsPerNode = 16

// earlierChanges came before the simulated clock began.
var earlierChanges = []hoststate.ChangeRef{
	{},
	{ID: "february", At: time.Date(1999, 2, 1, 0, 0, 0, 0, time.UTC)},
	{ID: "march", At: time.Date(1999, 3, 1, 0, 0, 0, 0, time.UTC)},
}

func draw(seed uint64) scenario {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	s := scenario{
		seed: seed, maxUnavailable: map[string]int{"worker": oneOf(d, 1, 1, 1, 2, 2, 3), "infra": oneOf(d, 1, 2)},
		rolling: d.chance(20), oldKubeletDies: d.chance(50), picksCordoned: d.chance(25),
	}
	s.patch, s.healthCheck = !s.rolling && d.chance(50), d.chance(40)
	if s.patch && d.chance(30) {
		s.update, s.updateAt = oneOf(d, "reboot", "reboot", "reload"), d.upTo(4*time.Minute)
	}
	s.workloadsTake = d.upTo(oneOf(d, time.Second, 3*time.Minute))
	if s.rolling && d.chance(50) {
		s.pausedFor = d.upTo(2 * time.Minute)
	}
	size := 1 + d.IntN(5)
	if d.chance(5) {
		size, s.maxUnavailable["worker"] = 6+d.IntN(15), 2+d.IntN(4)
	}
	var workers []string
	twoPools, cordons := d.chance(35), oneOf(d, 0, 0, 0, 20, 100)
	for i := range size {
		node := nodeSpec{name: fmt.Sprintf("n%02d", i), pool: "worker", coreOS: i > 0 && d.chance(10), cordoned: d.chance(cordons)}
		if twoPools && d.chance(40) {
			node.pool = "infra"
		}
		if !node.coreOS {
			node.upToDate, node.dead, workers = !s.rolling && d.chance(10), !s.rolling && d.chance(4), append(workers, node.name)
			node.upToDate = node.upToDate || s.patch && d.chance(30)
			if !node.upToDate && d.chance(8) {
				node.ailment = oneOf(d, unitFails, kubeletExits, daemonSetFails)
			}
		}
		node.harmless = s.patch && node.ailment <= unitFails && d.chance(70)
		node.newKernel = !node.harmless && d.chance(50)
		node.hadChange, node.hasVolumes = oneOf(d, earlierChanges...), d.chance(25)
		s.nodes = append(s.nodes, node)
	}
	for i := range oneOf(d, 1, 1, 2, 2, 3) {
		s.runs = append(s.runs, s.drawRun(d, i, workers))
	}
	for range oneOf(d, 0, 1, 1, 2, 2, 3, 4, 6) {
		f := fault{kind: oneOf(d, faultKinds...), deed: d.IntN(deedsPerNode * len(workers)), length: d.upTo(oneOf(d, 10*time.Second, time.Minute, 6*time.Minute))}
		if d.chance(50) {
			f.delay = d.upTo(oneOf(d, 200*time.Millisecond, 20*time.Second))
		}
		if d.chance(35) {
			f.otherNode = oneOf(d, s.nodes...).name
		}
		s.faults = append(s.faults, f)
	}
	return s
}

func (s scenario) drawRun(d dice, index int, workers []string) runSpec {
	r := runSpec{
		name: string(rune('A' + index)), errand: lifecycle.ToUpgrade, parallel: oneOf(d, 1, 2, 8), local: d.chance(50),
		answer: oneOf(d, "", "", "", "y", "y", "n"),
	}
	if d.chance(3) {
		r.awayFor = 2 * longestWait
	}
	if index > 0 {
		r.startsAt = d.upTo(oneOf(d, time.Second, time.Minute, 5*time.Minute))
	}
	if d.chance(40) {
		for _, name := range workers {
			if d.chance(50) {
				r.nodes = append(r.nodes, name)
			}
		}
	}
	if d.chance(15) {
		r.until = oneOf(d, "stage", "claim", "cordon", "drain", "drain", "drain", "install", "reboot", "confirm", "uncordon")
	}
	if d.chance(15) {
		r.window = d.upTo(4*time.Minute) - time.Minute
	}
	if d.chance(5) {
		r.tokenLasts = 10*time.Minute + d.upTo(10*time.Minute)
	}
	r.alerts, r.waitsForWorkloads = d.chance(25), d.chance(25)
	if d.chance(25) {
		r.canaries, r.soak = oneOf(d, 1, 1, 2), oneOf(d, 0, 30*time.Second, 6*time.Minute)
	}
	armings, rollbacks := 2, 3
	if s.rolling {
		armings = 45
	} else if s.patch {
		rollbacks = 35
	}
	if s.update != "" {
		armings = 80 - 30*index
	}
	switch {
	case d.chance(armings):
		r.errand = lifecycle.ToArm
		if index > 0 && d.chance(40) {
			r.errand = lifecycle.ToDisarm
		}
	case d.chance(8):
		r.errand = oneOf(d, lifecycle.ToPlan, lifecycle.ToStage, lifecycle.ToRepair, lifecycle.ToVerify)
	case index > 0 && d.chance(20):
		r.errand = oneOf(d, lifecycle.ToAbort, lifecycle.ToAbort, lifecycle.ToAbort, lifecycle.ToDiscard)
	case d.chance(rollbacks):
		r.back, r.change = true, oneOf(d, "", "", "", "", "february", "march", "april", "A")
	default:
		r.change = oneOf(d, "", "april")
		r.backOnFailure = d.chance(40)
		r.reboot = oneOf(d, upgrade.Always, upgrade.Always, upgrade.Always, upgrade.IfNeeded, upgrade.IfNeeded, upgrade.IfNeeded, upgrade.Never)
	}
	if r.errand != lifecycle.ToUpgrade {
		r.until, r.window = "", 0
	}
	if r.errand == lifecycle.ToUpgrade && d.chance(15) {
		r.serial, r.until, r.answer = oneOf(d, 1, 1, 2, 5), "", ""
	}
	if !r.errand.Asks() {
		r.answer = ""
	}
	if r.back || r.errand != lifecycle.ToUpgrade {
		r.canaries, r.soak = 0, 0
	}
	return r
}
