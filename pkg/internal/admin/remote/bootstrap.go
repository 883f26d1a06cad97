package remote

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/buildinfo"
	"rhel-upgrade/pkg/internal/common/problem"
)

// uploadChunk is small enough that a slow link still shows signs of life.
const uploadChunk = 256 << 10

var errNeedsTerminal = errors.New("sudo wants a terminal")

// bootstrap talks the script through to a running host side.
func (d *Dialer) bootstrap(ctx context.Context, via transport, settings Settings, terminal bool, alive func()) (client *agent.Client, err error) {
	defer context.AfterFunc(ctx, func() { via.Close() })() // opening a session can hang too
	s, err := via.start(ctx, commandLine(settings.SudoPassword != ""), terminal)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, s.kill)()
	defer func() {
		if err != nil {
			s.kill()
		}
	}()
	dir := cmp.Or(settings.ProgramDir, agent.DefaultProgramDir)
	lines := bufio.NewReader(s.out)
	var upload *program
	var said []string
	for prompted := false; ; {
		line, readErr := lines.ReadString('\n')
		line = strings.TrimSpace(line)
		description, isHost := strings.CutPrefix(line, hostMark)
		switch {
		case line == agent.Greeting:
			return clientOf(via, s, lines, terminal), nil
		case strings.HasPrefix(line, "rhel-upgrade:agent "):
			return nil, problem.New("the binary on the host is of another release").Then("give --host-binary the file of this release")
		case line == passwordMark && prompted:
			return nil, errSudoPassword()
		case line == passwordMark:
			prompted = true
			_, _ = io.WriteString(s.in, settings.SudoPassword+"\n") // a failed write shows as the end of the output
		case isHost:
			said = nil
			alive()
			arch, installed, _ := strings.Cut(description, " ")
			if settings.Program == "" && buildinfo.Identifies() && installed == "rhel-upgrade "+buildinfo.String() {
				_, _ = io.WriteString(s.in, "installed\n\n\n")
			} else if upload, err = d.programFor(arch, settings.Program); err != nil {
				return nil, err
			} else {
				_, _ = fmt.Fprintf(s.in, "%s\n%d %t\n%s\n", upload.sha256, len(upload.contents), upload.packed, dir)
			}
		case line == uploadMark && upload != nil:
			for chunk := range slices.Chunk(upload.contents, uploadChunk) {
				if _, err := s.in.Write(chunk); err == nil {
					alive()
				}
			}
		case line != "":
			said = append(said, line)
		}
		if readErr != nil && prompted && strings.Contains(strings.Join(said, " "), "incorrect password") {
			return nil, errSudoPassword() // sudoers may allow only one try
		} else if readErr != nil {
			return nil, explainBootstrap(strings.Join(said[max(0, len(said)-4):], " "), s.wait(), dir, terminal)
		}
	}
}

func errSudoPassword() error {
	return rejection{problem.New("sudo refused the password").Then("check the password given for sudo")}
}

func clientOf(via transport, s *session, lines *bufio.Reader, terminal bool) *agent.Client {
	hangup := sync.OnceFunc(func() { via.Close(); s.kill() })
	return &agent.Client{Events: lines, Requests: s.in, Hangup: hangup, Leave: func() {
		defer hangup()
		defer time.AfterFunc(5*time.Second, hangup).Stop()
		if terminal {
			_, _ = io.WriteString(s.in, agent.Goodbye) // a raw terminal passes on no end of input
		}
		s.in.Close()
		_, _ = io.Copy(io.Discard, lines) // ends when the script has removed its upload
	}}
}

func explainBootstrap(said string, ended error, dir string, terminal bool) error {
	const useRPM = "install the rhel-upgrade RPM of this version on the host"
	has := func(text string) bool { return strings.Contains(said, text) }
	switch {
	case has("must have a tty") && !terminal:
		return errNeedsTerminal
	case has("password is required"):
		return problem.New("sudo needs a password").Then("pass --ask-sudo-password, or allow the user NOPASSWD in sudoers")
	case has("sudoers") || has("not allowed to"):
		return problem.New("sudo refused: %s", said).Then("give the user a sudoers line such as: USER ALL=(root) NOPASSWD: ALL")
	case has("Permission denied") && has(dir):
		return problem.New("the host would not run a program from %s, which is probably mounted noexec: %s", dir, said).
			Then("name another root-owned directory with --host-dir, or %s", useRPM)
	case has("Operation not permitted") && has(dir):
		return problem.New("the host would not run the uploaded program, probably because of fapolicyd: %s", said).Then("%s; fapolicyd trusts what rpm installed", useRPM)
	case has("Exec format error") || has("cannot execute binary"):
		return problem.New("the host cannot run the uploaded program: %s", said).Then("give --host-binary the Linux binary for the host's architecture")
	case has("No space left") || has("mktemp:"):
		return problem.New("cannot upload the program to %s: %s", dir, said).Then("free some space there, or name another directory with --host-dir")
	case ended != nil:
		return ended
	}
	return fmt.Errorf("%w the host side: the session ended early: %s", ErrUnreachable, cmp.Or(said, "it said nothing"))
}
