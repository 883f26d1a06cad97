package hostconn

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/remote"
	"rhel-upgrade/pkg/internal/common/agent"
)

// site is any number of hosts that all behave alike.
type site struct {
	Pool
	logins, openLinks int
	machineID         string
	factsFailure      error
	login             func(context.Context) error
	serve             func(ctx context.Context, progress func(string)) error
}

func newSite(limit int) *site {
	s := &site{machineID: "one", login: func(context.Context) error { return nil }}
	s.Limit, s.Patience = limit, 10*time.Minute
	s.Dial = func(ctx context.Context, _ remote.Settings, _ []string, _ func()) (Link, error) {
		s.logins++
		if err := s.login(ctx); err != nil {
			return nil, err
		}
		s.openLinks++
		return &link{s}, nil
	}
	return s
}

type link struct{ site *site }

func (l *link) Close() { l.site.openLinks-- }

func (l *link) Call(ctx context.Context, request agent.Request, result any, progress func(string)) error {
	if request.Op != agent.OpFacts {
		return l.site.serve(ctx, progress)
	}
	*result.(*agent.Facts) = agent.Facts{SystemUUID: "uuid", MachineID: l.site.machineID}
	return l.site.factsFailure
}

func (s *site) connect(t *testing.T, outOfService bool) *Conn {
	t.Helper()
	conn := s.Conn(remote.Settings{}, func(string) {})
	conn.Expect(&corev1.Node{Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{SystemUUID: "uuid", MachineID: "one"}}}, outOfService)
	if _, err := conn.Facts(t.Context()); err != nil {
		t.Fatal(err)
	}
	return conn
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return agent.ErrLost
}

func TestAHostThatHasBeenLostIsTriedOnlyWhileThatCanHelp(t *testing.T) {
	failing := func(err error) func(*site) {
		return func(s *site) { s.login = func(context.Context) error { return err } }
	}
	for name, c := range map[string]struct {
		become  func(*site)
		says    string
		retried bool
	}{
		"down":             {failing(remote.ErrUnreachable), "did not come back within 10m0s", true},
		"a login hangs":    {func(s *site) { s.login = hang }, "the login has hung", true},
		"a wrong password": {failing(fmt.Errorf("%w: sudo", remote.ErrRejected)), "sudo", false},
		"another machine":  {func(s *site) { s.machineID = "two" }, "is not node", false},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(1)
			conn := s.connect(t, false)
			conn.Disconnect()
			c.become(s)
			start := time.Now()
			_, err := conn.Facts(t.Context())
			if err == nil || !strings.Contains(err.Error(), c.says) || time.Since(start) > 12*time.Minute || s.openLinks != 0 {
				t.Errorf("%s: after %s, with %d links open: %v", name, time.Since(start), s.openLinks, err)
			}
			_, _ = conn.Facts(t.Context())
			if s.logins > 2 != c.retried {
				t.Errorf("%s: %d logins", name, s.logins)
			}
		})
	}
}

func TestAHostThatLetsUsInAsItShutsDownIsWaitedFor(t *testing.T) {
	for name, c := range map[string]struct {
		outOfService, reboots bool
		within                time.Duration
	}{
		"it reboots":       {true, true, 6 * time.Minute},
		"it stays as is":   {true, false, 2 * time.Minute},
		"it is in service": {false, false, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, start := newSite(1), time.Now()
			noSystemd := errors.New("connect to systemd: connection refused")
			s.factsFailure = noSystemd
			s.login = func(context.Context) error {
				if c.reboots && time.Since(start) > 5*time.Minute {
					s.factsFailure = nil
				} else if c.reboots && time.Since(start) > 10*time.Second {
					return remote.ErrUnreachable
				}
				return nil
			}
			conn := s.Conn(remote.Settings{}, func(string) {})
			conn.Expect(nil, c.outOfService)
			_, err := conn.Facts(t.Context())
			if (err == nil) != c.reboots || err != nil && !errors.Is(err, noSystemd) || time.Since(start) > c.within {
				t.Errorf("%s: after %s: %v", name, time.Since(start), err)
			}
		})
	}
}

func TestARequestEndsBySilenceAndNotByLength(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(1)
		conn := s.connect(t, false)
		s.serve = func(ctx context.Context, progress func(string)) error {
			for range 10 {
				time.Sleep(time.Hour)
				progress("downloading")
			}
			return hang(ctx)
		}
		start := time.Now()
		err := conn.Call(t.Context(), agent.Request{Op: agent.OpStage}, nil)
		if err == nil || !strings.Contains(err.Error(), "said nothing for 2h") || time.Since(start) != 12*time.Hour || s.logins != 1 {
			t.Errorf("after %s and %d logins: %v", time.Since(start), s.logins, err)
		}
	})
}

func TestOnlyCallRepeatsARequest(t *testing.T) {
	s, sent := newSite(1), 0
	s.serve = func(context.Context, func(string)) error { sent++; return agent.ErrLost }
	conn := s.connect(t, false)
	if err := conn.Send(t.Context(), agent.Request{Op: agent.OpInstall}, nil); !errors.Is(err, agent.ErrLost) || sent != 1 {
		t.Errorf("sent %d times: %v", sent, err)
	}
	if err := conn.Call(t.Context(), agent.Request{Op: agent.OpPlan}, nil); !errors.Is(err, agent.ErrLost) || sent != 2+mostLostConnections {
		t.Errorf("sent %d times: %v", sent, err)
	}
}

func TestOnlyANodeThatIsOutOfServiceGoesOverTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(1)
		first := s.connect(t, false)
		time.AfterFunc(time.Hour, first.Rest)
		start := time.Now()
		s.connect(t, false)
		if time.Since(start) != time.Hour || s.openLinks != 1 || first.Connected() {
			t.Errorf("after %s, %d links are open", time.Since(start), s.openLinks)
		}
		s.connect(t, true)
		if s.openLinks != 2 {
			t.Errorf("%d links are open", s.openLinks)
		}
	})
}

func TestOnlyANodeThatIsOutOfServiceKeepsAConnectionOverTheLimit(t *testing.T) {
	for _, stillOut := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(1)
			s.connect(t, false)
			extra := s.connect(t, true)
			extra.Rest()
			extra.Expect(nil, stillOut)
			wantOpen := 1
			if stillOut {
				wantOpen = 2
			}
			if kept := extra.Connected(); kept != stillOut || s.openLinks != wantOpen || s.open != wantOpen {
				t.Errorf("out of service %v: kept %v, with %d links open and %d counted", stillOut, kept, s.openLinks, s.open)
			}
		})
	}
}
