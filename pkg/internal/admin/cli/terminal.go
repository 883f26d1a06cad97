package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"rhel-upgrade/pkg/internal/admin/report"
	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/redact"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// terminalSize is 0 by 0 for anything but a terminal that can move its cursor.
func terminalSize(stream any) (columns, rows int) {
	file, ok := stream.(*os.File)
	if !ok || !isTerminal(file) || os.Getenv("TERM") == "dumb" {
		return 0, 0
	}
	columns, rows, _ = term.GetSize(int(file.Fd()))
	return cmp.Or(columns, 80), cmp.Or(rows, 24)
}

func viewOf(c *cli.Context) report.View {
	columns, _ := terminalSize(c.App.Writer)
	return report.View{Columns: columns, Wide: cmdline.Output(c) == "wide"}
}

func startProgress(c *cli.Context, log *report.Log, notAfter time.Time) (progress *report.Progress, stop func()) {
	size := func() (int, int) { return terminalSize(c.App.ErrWriter) }
	progress = report.NewProgress(cmdline.InterruptsOf(c.Context).OutlastReader(c.App.ErrWriter), size)
	progress.Log, progress.NotAfter = log, notAfter
	running, end := context.WithCancel(context.Background())
	go func() {
		ticks := time.NewTicker(200 * time.Millisecond)
		defer ticks.Stop()
		for interrupted := c.Done(); ; {
			select {
			case <-running.Done():
				return
			case <-ticks.C:
				progress.Tick()
			case <-interrupted:
				interrupted = nil
				log.Print("interrupted; stopping at a safe point")
				progress.Aside(func() { fmt.Fprintln(c.App.ErrWriter, "Stopping at a safe point. Interrupt again to exit at once.") })
			}
		}
	}()
	return progress, func() { end(); progress.Clear() }
}

func confirm(c *cli.Context, server string, question rollout.Question) bool {
	out := c.App.ErrWriter
	if !isTerminal(out) { // a pipe may hold the question back, or never show it
		if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			defer terminal.Close()
			out = terminal
		}
	}
	if report.Question(out, redact.String(server), question) != nil {
		return false
	}
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-c.Done():
		return false
	}
}
