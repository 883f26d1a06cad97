package journal

import (
	"time"

	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Progress hears of every step as it goes. It is called from many goroutines.
type Progress interface{ Report(Update) }

// UpdateKind is what an Update says.
type UpdateKind int

// The kinds of update.
const (
	StepBegan UpdateKind = iota
	// StepDoing says what a step is busy with or waiting for.
	StepDoing
	// StepSaid is a line worth keeping on the screen: a warning, or a hook's output.
	StepSaid
	StepEnded
	StepFailed
	// NodeJoined and NodeEnded enclose a node's part in a run.
	NodeJoined
	NodeEnded
)

// Update is one piece of progress.
type Update struct {
	Kind       UpdateKind
	Node, Step string
	Text       string
	// Took is a step's time. At the node's end it is its time out of service.
	Took time.Duration
	// Outcome is set at the node's end.
	Outcome noderesult.Outcome
}
