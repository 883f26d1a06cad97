package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/redact"
)

// Log keeps every line of a run with its time. A nil Log keeps nothing.
type Log struct {
	mu  sync.Mutex
	out io.Writer
	err error
}

// NewLog writes each line at once, so that a run that is killed loses none.
func NewLog(out io.Writer) *Log { return &Log{out: out} }

// Print adds some lines.
func (l *Log) Print(text string) { l.write(redact.String(text)) }

// write is for a text whose parts have had their passwords hidden, and that may have the admin's reason.
func (l *Log) write(text string) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range strings.Lines(text) {
		_, err := fmt.Fprintln(l.out, time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), strings.Map(layout.Visible, strings.TrimSuffix(line, "\n")))
		l.err = cmp.Or(l.err, err)
	}
}

// Begin says what the run is about.
func (l *Log) Begin(cluster string, by hoststate.Author) {
	l.write("cluster " + redact.String(cluster) + ", from " + by.From + layout.LabelIf(by.Plan != "", ", plan "+by.Plan) +
		layout.LabelIf(by.Change.ID != "", ", change "+by.Change.ID) + layout.LabelIf(by.Reason != "", ", reason: "+by.Reason))
}

// Results adds them as text, whatever the terminal gets.
func (l *Log) Results(results []noderesult.Result, asText func(io.Writer, []noderesult.Result) error) {
	var text strings.Builder
	if l != nil && asText(&text, results) == nil {
		l.write(text.String())
	}
}

// Err is the first failure to write.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}
