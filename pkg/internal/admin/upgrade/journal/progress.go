package journal

import "time"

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
)

// Update is one piece of progress.
type Update struct {
	Kind       UpdateKind
	Node, Step string
	Text       string
	Took       time.Duration
}
