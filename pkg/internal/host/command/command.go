// Package command runs the host's programs from argument vectors.
package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"rhel-upgrade/pkg/internal/common/redact"
)

// Output is what a program printed, also when it failed.
type Output struct{ Stdout, Stderr string }

// All is both streams, for programs that are loose about which they use.
func (o Output) All() string { return o.Stdout + "\n" + o.Stderr }

// Run runs a program in the C locale, so that its output can be read.
func Run(ctx context.Context, argv ...string) (Output, error) { return RunWith(ctx, nil, argv...) }

// Environment is this process's, in the C locale.
func Environment() []string { return append(os.Environ(), "LC_ALL=C", "LANGUAGE=") }

// RunWith is Run with more environment, which is how secrets travel.
func RunWith(ctx context.Context, env []string, argv ...string) (Output, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(Environment(), env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	output := Output{stdout.String(), stderr.String()}
	if errors.Is(err, exec.ErrWaitDelay) { // it succeeded, and something that it started still has its output open
		err = nil
	} else if err != nil {
		err = fmt.Errorf("%s: %w: %s", argv[0], err, Tail(output.Stderr, 6))
	}
	return output, err
}

// Stream hands a program's output to read as it comes, for output that is too large to hold.
func Stream(ctx context.Context, read func(io.Reader) error, argv ...string) error {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	output, err := cmd.StdoutPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		return err
	}
	err = read(output)
	output.Close()
	return cmp.Or(err, cmd.Wait())
}

// Exists reports whether a program is on the path.
func Exists(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}

// Tail joins the last lines of some output into one, without passwords.
func Tail(text string, count int) string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return redact.String(strings.Join(lines[max(0, len(lines)-count):], " "))
}

// Pause waits, unless the context ends first.
func Pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
