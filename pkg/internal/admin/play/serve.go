package play

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"

	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

// protocol tells the role that came with this program from any other.
const protocol = 1

// Request is one step of the play. It comes as JSON, on a connection of its own.
type Request struct {
	Protocol int    `json:"protocol"`
	Step     string `json:"step"`
	// Host is the task's, and Hosts are all of its batch.
	Host  string   `json:"host"`
	Hosts []string `json:"hosts"`

	// Words are the command line that the host joins with, and Hooks the points at which it has tasks.
	Words        []string `json:"words"`
	Hooks        []string `json:"hooks"`
	SudoPassword string   `json:"sudoPassword"`
	// OnlyStage turns that command line, which is a plan's, into one that stages.
	OnlyStage bool `json:"onlyStage"`

	// Failure is why a hook has failed.
	Failure string `json:"failure"`
}

type answer struct {
	// Waiting has the play ask again. Said is the run's progress since the last answer.
	Waiting bool             `json:"waiting,omitempty"`
	Said    string           `json:"said,omitempty"`
	Problem *problem.Problem `json:"problem,omitempty"`

	Hosts  []string `json:"hosts,omitempty"`
	Hook   *Hook    `json:"hook,omitempty"`
	Screen string   `json:"screen,omitempty"`
	// Repeated says that another host's task has had the screen.
	Repeated bool               `json:"repeated,omitempty"`
	Node     *noderesult.Result `json:"node,omitempty"`
}

// Runner makes one run of the command lines of some hosts.
type Runner interface {
	Join(request Request) error
	// Run has results for all the hosts or for none. An error is one that they do not tell.
	Run(hosts []string, board *Board) ([]noderesult.Result, error)
}

// Server answers a play, one request at a time.
type Server struct {
	Runner Runner
	// Progress and Screen take what the runs print.
	Progress, Screen Output

	// board is that of the last run, and the others are its end.
	board   *Board
	results []noderesult.Result
	failure error
	screen  string
}

// Output is kept until the play asks for it.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *Output) take() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.text.Reset()
	return o.text.String()
}

// lookInterval is how often the play gets the progress, and how often it is looked for.
const lookInterval = 250 * time.Millisecond

// Serve goes on for as long as a process lives. It then calls interrupt, and returns once the run has reached a safe point.
func (s *Server) Serve(listener net.Listener, ansible int, interrupt func()) {
	go func() {
		for !errors.Is(syscall.Kill(ansible, 0), syscall.ESRCH) {
			time.Sleep(lookInterval)
		}
		listener.Close()
	}()
	for {
		connection, err := listener.Accept()
		if err != nil {
			break
		}
		s.converse(connection)
	}
	interrupt()
	if s.board != nil {
		s.board.AwaitEnd(context.Background())
	}
}

func (s *Server) converse(connection net.Conn) {
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(time.Minute)) // a task that is killed gets no answer anyway
	var request Request
	if json.NewDecoder(connection).Decode(&request) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookInterval)
	defer cancel()
	reply, err := s.answer(ctx, request)
	if err != nil {
		reply.Problem = problem.From(err)
	}
	reply.Said = s.Progress.take()
	_ = json.NewEncoder(connection).Encode(reply)
}

func (s *Server) answer(ctx context.Context, request Request) (answer, error) {
	switch {
	case request.Protocol != protocol:
		return answer{}, problem.New("the playbooks are of another release than rhel-upgrade").Then("use those that came with it")
	case request.Step == "join" && s.board != nil && !s.board.AwaitEnd(ctx): // the play has skipped the end of its last batch
		return answer{Waiting: true}, nil
	case request.Step == "join":
		s.board = nil
		return answer{}, s.Runner.Join(request)
	case request.Step == "start":
		return s.start(ctx, request.Hosts)
	case s.board == nil:
		return answer{}, errors.New("the play has begun no run")
	}
	switch request.Step {
	case "await-hooks":
		due, answered := s.board.AwaitHooks(ctx, request.Hosts)
		return answer{Hosts: due, Waiting: !answered}, nil
	case "begin-hook":
		return answer{Hook: s.board.BeginHook(request.Host)}, nil
	case "end-hook":
		s.board.EndHook(request.Host, request.Failure)
		return answer{}, nil
	case "end":
		if !s.board.AwaitEnd(ctx) {
			return answer{Waiting: true}, nil
		}
		news := s.Screen.take()
		s.screen += news
		return answer{Screen: s.screen, Repeated: news == ""}, nil
	case "result":
		return s.resultOf(ctx, request.Host)
	}
	return answer{}, fmt.Errorf("unknown step %q", request.Step)
}

func (s *Server) start(ctx context.Context, hosts []string) (answer, error) {
	if s.board == nil {
		board := NewBoard()
		s.board, s.screen = board, ""
		s.Screen.take()
		go func() {
			s.results, s.failure = s.Runner.Run(hosts, board)
			board.End()
		}()
	}
	queue, staged := s.board.AwaitQueue(ctx)
	return answer{Hosts: queue, Waiting: !staged}, nil
}

func (s *Server) resultOf(ctx context.Context, host string) (answer, error) {
	if !s.board.AwaitEnd(ctx) {
		return answer{Waiting: true}, nil
	}
	for _, result := range s.results {
		if result.Host == host {
			return answer{Node: &result}, s.failure
		}
	}
	return answer{}, cmp.Or(s.failure, errors.New("the host was not part of the run"))
}
