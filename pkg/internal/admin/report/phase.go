package report

// phase is what an admin calls one or more of a node's steps.
type phase string

const (
	// unnamed steps are too brief, or too much our own, to show.
	unnamed     phase = ""
	planning    phase = "planning"
	downloading phase = "downloading"
	waiting     phase = "waiting"
	draining    phase = "draining"
	installing  phase = "installing"
	rebooting   phase = "rebooting"
	checking    phase = "checking"
	watching    phase = "watching"
	connecting  phase = "connecting"
	reading     phase = "reading"
	repairing   phase = "repairing"
	undoing     phase = "undoing"
)

var phaseOfStep = map[string]phase{
	"identify":  connecting,
	"plan":      planning,
	"stage":     downloading,
	"arm":       downloading,
	"wait":      waiting,
	"claim":     waiting,
	"cordon":    draining,
	"drain":     draining,
	"install":   installing,
	"reboot":    rebooting,
	"confirm":   checking,
	"uncordon":  checking,
	"workloads": watching,
	"soak":      watching,
	"verify":    reading,
	"history":   reading,
	"errata":    reading,
	"changes":   reading,
	"repair":    repairing,
	"abort":     undoing,
	"disarm":    undoing,
	"discard":   undoing,
}

// newsInItself is false for a phase that mostly passes at once. It gets a line in a log only if there is something to say.
func (p phase) newsInItself() bool { return p != unnamed && p != waiting && p != connecting }

// takesATurn reports whether a node in this phase keeps others waiting.
func (p phase) takesATurn() bool { return p == draining || p == installing || p == rebooting }
