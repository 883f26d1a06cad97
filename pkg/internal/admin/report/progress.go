package report

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"rhel-upgrade/pkg/internal/admin/upgrade/journal"
	"rhel-upgrade/pkg/internal/common/layout"
)

// Progress shows each step and its time: plain lines, or on a terminal one live line a node.
type Progress struct {
	// Log gets every update, also those that a terminal shows only for a moment.
	Log *Log
	out io.Writer
	// size gives the terminal's columns and rows, and is nil for plain lines.
	size func() (int, int)

	mu    sync.Mutex
	nodes map[string]*liveLine
	// width is that of the longest name.
	width, drawn int
}

type liveLine struct {
	node, step, doing string
	since             time.Time
	// ended is the step's last word, and empty while it runs.
	ended string
}

// NewProgress writes to out, live if size is given.
func NewProgress(out io.Writer, size func() (columns, rows int)) *Progress {
	return &Progress{out: out, size: size, nodes: map[string]*liveLine{}}
}

// Report implements journal.Progress.
func (p *Progress) Report(u journal.Update) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.nodes[u.Node] == nil {
		p.nodes[u.Node], p.width = &liveLine{node: u.Node}, max(p.width, len(u.Node))
	}
	line, text, keep, news := p.nodes[u.Node], layout.OneLine(u.Text), p.size == nil, true
	switch u.Kind {
	case journal.StepBegan:
		*line, keep, text = liveLine{node: u.Node, step: u.Step, since: time.Now()}, false, "began"
	case journal.StepDoing:
		news = text != line.doing
		keep, line.doing = keep && news, text
	case journal.StepSaid:
		keep = true
	case journal.StepEnded, journal.StepFailed:
		word := layout.Either(u.Kind == journal.StepEnded, "done", "stopped")
		text = strings.TrimSuffix(fmt.Sprintf("%s in %s: %s", word, layout.Elapsed(u.Took), text), ": ")
		line.ended, keep = text, keep || len(p.nodes) == 1
	}
	if news {
		p.Log.Print(p.format(u.Node, u.Step, text))
	}
	if keep {
		p.draw(p.format(u.Node, u.Step, text) + "\n")
	} else if len(p.nodes) <= fewNodes {
		p.draw("")
	}
}

// fewNodes are drawn anew at each update. More wait for the next tick.
const fewNodes = 100

func (p *Progress) format(node, step, text string) string {
	return fmt.Sprintf("%-*s  %-8s  %s", p.width, node, step, text)
}

// Tick keeps the live clocks going.
func (p *Progress) Tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draw("")
}

// Aside gives the terminal to something else, such as a question, and holds the progress back meanwhile.
func (p *Progress) Aside(use func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprint(p.out, p.erase())
	use()
}

// Clear takes the live lines off the screen for good.
func (p *Progress) Clear() { p.Aside(func() { clear(p.nodes) }) }

func (p *Progress) erase() (sequence string) {
	if p.drawn > 0 {
		sequence = fmt.Sprintf("\r\x1b[%dA\x1b[J", p.drawn)
	}
	p.drawn = 0
	return sequence
}

// draw prints what is to stay, and below it the live lines, in one write so that nothing flickers.
func (p *Progress) draw(permanent string) {
	screen := bytes.NewBufferString(p.erase() + permanent)
	if p.size != nil {
		columns, rows := p.size()
		for _, line := range p.liveLines(max(rows-2, 1)) {
			runes := []rune(line)
			fmt.Fprintln(screen, string(runes[:min(len(runes), max(columns-1, 20))])) // a wrapped line could not be erased
			p.drawn++
		}
	}
	_, _ = screen.WriteTo(p.out) // progress that cannot be shown stops nothing
}

// liveLines puts the busiest nodes first when they do not all fit.
func (p *Progress) liveLines(room int) []string {
	nodes := slices.SortedFunc(maps.Values(p.nodes), func(a, b *liveLine) int { return strings.Compare(a.node, b.node) })
	if len(nodes) > room {
		slices.SortStableFunc(nodes, func(a, b *liveLine) int { return a.idleness() - b.idleness() })
	}
	var lines []string
	for _, line := range nodes {
		if line.ended == "" {
			lines = append(lines, p.format(line.node, line.step, fmt.Sprintf("%6s  %s", layout.Elapsed(time.Since(line.since)), line.doing)))
		} else if len(nodes) > 1 {
			lines = append(lines, p.format(line.node, line.step, line.ended))
		}
	}
	if len(lines) > room {
		lines = append(lines[:room-1], fmt.Sprintf("and %d more", len(lines)-room+1))
	}
	return lines
}

func (l *liveLine) idleness() int {
	switch {
	case l.ended != "":
		return 2
	case l.step == "claim" || l.step == "wait":
		return 1
	}
	return 0
}
