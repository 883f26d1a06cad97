package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"rhel-upgrade/pkg/internal/common/problem"
)

var networkFailure = regexp.MustCompile(`(?i)could not resolve|connection (refused|timed out|reset|closed)|no route to host|network is unreachable|not responding|closed by remote|going down|booting up`)

// systemSSH leaves configuration, authentication and cryptography to OpenSSH.
type systemSSH struct {
	settings Settings
	address  string
}

func (systemSSH) Close() error { return nil }

func (s systemSSH) arguments(command string, terminal bool) []string {
	args := []string{"-T", "-e", "none"}
	if terminal {
		args[0] = "-tt"
	}
	option := func(flag, value string) {
		if value != "" && value != "0" {
			args = append(args, flag, value)
		}
	}
	option("-F", s.settings.ConfigFile)
	option("-l", s.settings.User)
	option("-p", strconv.Itoa(s.settings.Port))
	option("-J", s.settings.Jump)
	for _, file := range s.settings.KeyFiles {
		option("-i", file)
	}
	// ssh keeps the first value it sees for an option, so the admin's come before ours.
	args = append(args, s.settings.Args...)
	if s.settings.AcceptNewHostKeys {
		option("-o", "StrictHostKeyChecking=accept-new")
	} else {
		option("-o", "StrictHostKeyChecking=yes")
	}
	option("-o", fmt.Sprintf("ConnectTimeout=%.0f", connectTimeout.Seconds()))
	option("-o", fmt.Sprintf("ServerAliveInterval=%.0f", keepaliveInterval.Seconds()))
	option("-o", fmt.Sprintf("ServerAliveCountMax=%d", keepaliveMisses))
	return append(args, "--", s.address, command)
}

func (s systemSSH) start(_ context.Context, command string, terminal bool) (*session, error) {
	cmd := exec.Command("ssh", s.arguments(command, terminal)...)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, problem.New("cannot run ssh: %v", err).Then("install OpenSSH's client, or use --ssh=builtin")
	}
	wait := sync.OnceValue(func() error {
		_ = cmd.Wait()
		said := strings.Join(strings.Fields(stderr.String()), " ")
		said = said[max(0, len(said)-400):]
		switch {
		case cmd.ProcessState.ExitCode() != 255: // the status of the remote command
			return nil
		case strings.Contains(said, "Host key verification failed"):
			return rejection{problem.New("the host key of %s is unknown or has changed: %s", s.address, said).Then(unknownKeyRemedy)}
		case said == "" || networkFailure.MatchString(said) && !strings.Contains(said, "Permission denied"):
			return fmt.Errorf("%w %s: %s", ErrUnreachable, s.address, said)
		}
		return problem.New("ssh to %s failed: %s", s.address, said).Then("make sure that plain ssh to it works")
	})
	return &session{in: in, out: out, wait: wait, kill: func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = wait()
	}}, nil
}
