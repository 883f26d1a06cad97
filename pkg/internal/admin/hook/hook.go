// Package hook runs the admin's own programs, on the admin's machine.
package hook

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// afterTerm is how long a program gets to tidy up, and how long a child that it leaves running is listened to.
const afterTerm = 2 * time.Second

// Programs runs hooks as processes.
type Programs struct {
	// Env is added to the environment of each.
	Env     []string
	running sync.Map
}

// Run hands on each line of a program's output as it comes. If ctx ends, so do the program and its children.
func (p *Programs) Run(ctx context.Context, program string, env []string, output func(line string)) error {
	// Our own variables may hold passwords.
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "RHEL_UPGRADE_") })
	cmd := exec.CommandContext(ctx, program)
	cmd.Env, cmd.WaitDelay = slices.Concat(inherited, p.Env, env), afterTerm
	// In a process group of its own, the terminal's Ctrl-C does not end it behind our back.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	reader, writer := io.Pipe()
	cmd.Stdout, cmd.Stderr = writer, writer
	if err := cmd.Start(); err != nil {
		return err
	}
	p.running.Store(cmd.Process.Pid, nil)
	defer p.running.Delete(cmd.Process.Pid)
	ended := make(chan error, 1)
	go func() {
		ended <- cmd.Wait()
		writer.Close()
	}()
	for lines, err := bufio.NewReader(reader), error(nil); err == nil; {
		var line string
		if line, err = lines.ReadString('\n'); line != "" {
			output(strings.TrimRight(line, "\r\n"))
		}
	}
	if err := <-ended; ctx.Err() != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // there may be none left
		return context.Cause(ctx)
	} else if !cmd.ProcessState.Success() {
		return err
	}
	return nil
}

// Kill ends all that are running, for a run that is about to exit.
func (p *Programs) Kill() {
	for group := range p.running.Range {
		_ = syscall.Kill(-group.(int), syscall.SIGKILL) // it may just have ended
	}
}
