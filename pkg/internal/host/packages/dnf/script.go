package dnf

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/packages"
)

//go:embed ask.py
var source string

const dnfProgram = "/usr/bin/dnf"

// script is ask.py, running.
type script struct {
	process   *exec.Cmd
	questions io.WriteCloser
	answers   *os.File
	lines     *bufio.Reader
	// said is what it and dnf's plugins print. It may be read once the process has ended.
	said bytes.Buffer
}

// interpreter is the command that dnf itself is run with. The python3 on the path may be another, with no dnf.
func interpreter(root string) ([]string, error) {
	program, err := os.ReadFile(filepath.Join(root, dnfProgram))
	firstLine, _, _ := strings.Cut(string(program), "\n")
	words, isScript := strings.CutPrefix(firstLine, "#!")
	if err == nil && (!isScript || !strings.Contains(words, "python")) {
		err = errors.New(dnfProgram + " is not the Python program of dnf 4")
	}
	return strings.Fields(words), err
}

func cannotAsk(cause any) error {
	return problem.New("dnf cannot be asked through its Python interface: %v", cause).
		Then("see that dnf check-update works on the host, and that rpm --verify dnf python3-dnf python3-libdnf finds nothing; then run this again")
}

// start passes the script through a pipe, so that it needs no file and does not fill the process list.
func start(root string) (*script, error) {
	argv, err := interpreter(root)
	if err != nil {
		return nil, cannotAsk(err)
	}
	sourceOut, sourceIn, sourceErr := os.Pipe()
	answersOut, answersIn, answersErr := os.Pipe()
	defer sourceOut.Close()
	defer answersIn.Close()

	s := &script{process: exec.Command(argv[0], append(argv[1:], "/dev/fd/3")...), answers: answersOut, lines: bufio.NewReader(answersOut)}
	s.process.Env = command.Environment()
	s.process.ExtraFiles = []*os.File{sourceOut, answersIn}
	s.process.Stdout, s.process.Stderr = &s.said, &s.said
	s.process.WaitDelay = time.Second
	if s.questions, err = s.process.StdinPipe(); errors.Join(sourceErr, answersErr, err) == nil {
		err = s.process.Start()
	}
	if err := errors.Join(sourceErr, answersErr, err); err != nil {
		sourceIn.Close()
		answersOut.Close()
		return nil, cannotAsk(err)
	}
	go func() {
		defer sourceIn.Close()
		_, _ = io.WriteString(sourceIn, source) // an interpreter that does not read it gives no answer either
	}()
	return s, nil
}

// arguments are those of one of the script's methods.
type arguments map[string]any

// ask puts one question. After an error the script has ended.
func (s *script) ask(ctx context.Context, question string, with arguments, result any) error {
	defer context.AfterFunc(ctx, func() { _ = s.answers.Close() })()
	var answer struct {
		Result  json.RawMessage
		Failure *packages.Failure
	}
	// If it has ended, the reading shows that.
	_ = json.NewEncoder(s.questions).Encode(map[string]any{"ask": question, "with": with})
	line, unanswered := s.lines.ReadBytes('\n')
	err := unanswered
	if err == nil {
		err = json.Unmarshal(line, &answer)
	}
	if err == nil && answer.Failure == nil {
		if err = json.Unmarshal(answer.Result, &result); err == nil {
			return nil
		}
	}
	ended := s.end()
	switch said := command.Tail(s.said.String(), 4); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case answer.Failure != nil:
		answer.Failure.Detail = s.said.String() + "\n" + answer.Failure.Detail // dnf logs the particulars, and raises a summary
		return answer.Failure
	case unanswered == nil:
		return cannotAsk("its answer cannot be read: " + err.Error())
	case said == "":
		return cannotAsk(errors.Join(errors.New("it ended with no answer"), ended))
	default:
		return cannotAsk(said)
	}
}

// end lets an idle script tidy up, and stops one that is at work.
func (s *script) end() error {
	if s.process.ProcessState != nil {
		return nil
	}
	_ = s.questions.Close()
	defer s.answers.Close()
	defer time.AfterFunc(2*time.Second, func() { _ = s.process.Process.Signal(syscall.SIGTERM) }).Stop()
	defer time.AfterFunc(10*time.Second, func() { _ = s.process.Process.Kill() }).Stop()
	return s.process.Wait()
}
