package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"rhel-upgrade/pkg/internal/admin/upgrade/journal"
	"rhel-upgrade/pkg/internal/common/layout"
)

// Progress shows a run: as plain lines, or on a terminal as a live view with the finished nodes above it.
type Progress struct {
	// Log gets every update under its step's name, also those that are not shown.
	Log *Log
	// NotAfter is the run's deadline, if it has one.
	NotAfter time.Time

	out io.Writer
	// size gives the terminal's columns and rows, or zeros for plain lines.
	size func() (int, int)

	mu sync.Mutex
	tally
	// nameWidth is that of the longest name.
	nameWidth int
	// drawn is how many live lines are on the screen.
	drawn   int
	cleared bool
}

// NewProgress writes to out.
func NewProgress(out io.Writer, size func() (columns, rows int)) *Progress {
	return &Progress{out: out, size: size, tally: tally{nodes: map[string]*nodeState{}, began: time.Now()}}
}

// Report implements journal.Progress.
func (p *Progress) Report(u journal.Update) {
	p.mu.Lock()
	defer p.mu.Unlock()
	node, moved := p.note(u, time.Now())
	p.nameWidth = max(p.nameWidth, len(u.Node))
	text := layout.OneLine(u.Text)
	columns, _ := p.size()
	plain := columns == 0
	switch u.Kind {
	case journal.StepBegan:
		p.Log.Print(p.format(node, u.Step, "began"))
		p.keepIf(plain && moved && node.phase.newsInItself(), p.format(node, string(node.phase), ""))
	case journal.StepDoing:
		if text != node.doing {
			node.doing = text
			p.Log.Print(p.format(node, u.Step, text))
			p.keepIf(plain, p.format(node, string(node.phase), text))
		}
	case journal.StepSaid:
		p.Log.Print(p.format(node, u.Step, text))
		p.keepIf(true, p.format(node, string(node.phase), text))
	case journal.StepEnded, journal.StepFailed:
		word := layout.Either(u.Kind == journal.StepEnded, "done", "stopped")
		p.Log.Print(p.format(node, u.Step, strings.TrimSuffix(fmt.Sprintf("%s in %s: %s", word, layout.Elapsed(u.Took), text), ": ")))
		p.keepIf(text != "", p.format(node, string(node.phase), text)) // why it has to go back
	case journal.NodeEnded:
		outOfService := layout.LabelIf(u.Took > 0, "out of service for "+u.Took.String())
		line := p.format(node, string(u.Outcome), joined("; ", outOfService, p.count(false), p.outlook(time.Now(), p.NotAfter)))
		p.Log.Print(line)
		p.keepIf(plain, line)
		p.keepIf(!plain && node.hadTurn, p.format(node, string(u.Outcome), outOfService))
	}
}

func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func (p *Progress) format(node *nodeState, word, text string) string {
	return strings.TrimRight(fmt.Sprintf("%-*s  %-*s  %s", p.nameWidth, node.name, len(downloading), cmp.Or(word, string(waiting)), text), " ")
}

// keepIf prints a line that stays.
func (p *Progress) keepIf(worthIt bool, line string) {
	if worthIt {
		p.draw(line + "\n")
	}
}

// Tick draws the live view anew.
func (p *Progress) Tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draw("")
}

// Aside gives the terminal to something else, such as a question, and holds the progress back meanwhile.
func (p *Progress) Aside(use func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprint(p.out, eraseLastLines(p.drawn))
	p.drawn = 0
	use()
}

// Clear takes the live view off the screen for good.
func (p *Progress) Clear() { p.Aside(func() { p.cleared = true }) }

// draw prints what is to stay, and below it the live view, in one write so that nothing flickers.
func (p *Progress) draw(permanent string) {
	screen := eraseLastLines(p.drawn) + permanent
	p.drawn = 0
	if columns, rows := p.size(); columns > 0 && !p.cleared {
		for _, line := range p.liveView(max(columns-1, 20), max(rows-2, 3)) {
			screen += line + "\n"
			p.drawn++
		}
	}
	if screen != "" {
		_, _ = io.WriteString(p.out, screen) // progress that cannot be shown stops nothing
	}
}
