//go:build lab

package e2e

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"
)

// transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func newTranscript() *transcript { return &transcript{} }

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// process is a running command of the admin's.
type process struct {
	w              *world
	cmd            *exec.Cmd
	stdout, stderr *transcript
	ended          chan struct{}
}

// begin starts the tool. Leading NAME=value words go into its environment.
func (w *world) begin(args ...string) *process {
	w.t.Helper()
	var env []string
	for strings.HasPrefix(args[0], "RHEL_UPGRADE_") || strings.HasPrefix(args[0], "SSH_") {
		env, args = append(env, args[0]), args[1:]
	}
	return w.beginProgram(env, "rhel-upgrade", args...)
}

func (w *world) beginProgram(env []string, name string, args ...string) *process {
	w.t.Helper()
	p := &process{w: w, cmd: w.Command(w.t.Context(), name, args...), stdout: newTranscript(), stderr: newTranscript(), ended: make(chan struct{})}
	_, _ = io.WriteString(w.printed, "$ "+name+" "+strings.Join(args, " ")+"\n")
	p.cmd.Env, p.cmd.WaitDelay = append(p.cmd.Env, env...), time.Second
	p.cmd.Stdout, p.cmd.Stderr = io.MultiWriter(p.stdout, w.printed), io.MultiWriter(p.stderr, w.printed)
	w.check(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.ended)
	}()
	return p
}

// run runs the tool, which has to exit with that code.
func (w *world) run(code int, args ...string) *process {
	w.t.Helper()
	return w.begin(args...).exits(code)
}

func (p *process) wait() int {
	p.w.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(8 * time.Minute):
		p.w.t.Fatalf("%v did not end", p.cmd.Args)
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) exits(code int) *process {
	p.w.t.Helper()
	if got := p.wait(); got != code {
		p.w.t.Fatalf("%v: exit %d, want %d", p.cmd.Args[5:], got, code)
	}
	return p
}

// says checks the output, on either stream, against regular expressions.
func (p *process) says(patterns ...string) *process {
	p.w.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(p.stdout.String() + p.stderr.String()) {
			p.w.t.Errorf("%v did not say %q", p.cmd.Args[5:], pattern)
		}
	}
	return p
}

func (p *process) neverSays(pattern string) {
	p.w.t.Helper()
	if found := regexp.MustCompile(pattern).FindString(p.stdout.String() + p.stderr.String()); found != "" {
		p.w.t.Errorf("%v said %q", p.cmd.Args[5:], found)
	}
}

// reaches waits for a line of progress.
func (p *process) reaches(pattern string) *process {
	p.w.t.Helper()
	for line, deadline, over := regexp.MustCompile(pattern), time.After(4*time.Minute), false; !line.MatchString(p.stderr.String()); {
		if over {
			p.w.t.Fatalf("%v never said %q", p.cmd.Args[5:], pattern)
		}
		select {
		case <-p.ended:
			over = true
		case <-deadline:
			over = true
		case <-time.After(2 * time.Millisecond):
		}
	}
	return p
}

func (p *process) signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

func (p *process) decode(into any) {
	p.w.t.Helper()
	p.w.check(json.Unmarshal([]byte(p.stdout.String()), into))
}
