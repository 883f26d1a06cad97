package hostconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/remote"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
)

const mostLostConnections = 5

// noFacts is the failure of a host that let us in and could not say how it is, as when its systemd has already gone.
type noFacts struct{ error }

func (e noFacts) Unwrap() error { return e.error }

// Conn is one host's connection, made again as often as it takes. It serves one goroutine at a time.
type Conn struct {
	// OwnPatience replaces the pool's, if it is set.
	OwnPatience time.Duration

	pool     *Pool
	settings remote.Settings
	progress func(string)

	node         *corev1.Node
	outOfService bool

	link    Link
	resting bool
	reached bool
	// rejected is a refusal that no later login would get past, and that repeating could make worse.
	rejected error
}

// Conn makes no login yet.
func (p *Pool) Conn(settings remote.Settings, progress func(string)) *Conn {
	return &Conn{pool: p, settings: settings, progress: progress}
}

// Succeed has it take over what an earlier connection to the host must not try again, if there was one.
func (c *Conn) Succeed(earlier *Conn) {
	if earlier != nil {
		c.rejected = earlier.rejected
	}
}

// Expect says which Node the host has to be. One that is out of service, or has its turn, may be rebooting and goes first.
func (c *Conn) Expect(node *corev1.Node, outOfService bool) {
	c.node, c.outOfService = node, outOfService
}

// Connected reports whether there is a connection, and keeps it for this host's use.
func (c *Conn) Connected() bool {
	if c.resting && !c.pool.wake(c.link, c.outOfService) {
		c.link = nil
	}
	c.resting = false
	return c.link != nil
}

// Rest lets the connection be closed if another host needs the room.
func (c *Conn) Rest() {
	if c.link != nil && !c.resting {
		c.resting = true
		c.pool.rest(c.link)
	}
}

// Disconnect closes the connection. A later request makes a new one.
func (c *Conn) Disconnect() {
	if c.Connected() {
		c.pool.close(c.link)
		c.link = nil
	}
}

// Facts asks the host how it is now.
func (c *Conn) Facts(ctx context.Context) (*agent.Facts, error) {
	if !c.Connected() {
		return c.connect(ctx)
	}
	facts := &agent.Facts{}
	return facts, c.Call(ctx, agent.Request{Op: agent.OpFacts}, facts)
}

// Call sends a request, and sends it again over a new connection if that one breaks.
func (c *Conn) Call(ctx context.Context, request agent.Request, result any) error {
	for lost := 0; ; lost++ {
		if !c.Connected() {
			if _, err := c.connect(ctx); err != nil {
				return err
			}
		}
		if err := c.Send(ctx, request, result); !errors.Is(err, agent.ErrLost) || lost == mostLostConnections {
			return err
		}
		c.progress("lost the connection; connecting again")
	}
}

// Send sends a request at once or not at all. After agent.ErrLost it may or may not have been done.
func (c *Conn) Send(ctx context.Context, request agent.Request, result any) error {
	if !c.Connected() {
		return agent.ErrLost
	}
	limit, long := longSilence[request.Op]
	silence := error(problem.New("the host has said nothing for %s in the course of its %s request", limit, request.Op).
		Then("look for what hangs on the host, then run this again"))
	if !long { // a host that is going down may leave one unanswered
		limit, silence = quickSilence, fmt.Errorf("%w: it has not answered for %s", agent.ErrLost, quickSilence)
	}
	limited, alive, stop := unlessSilent(ctx, limit, silence)
	defer stop()
	err := c.link.Call(limited, request, result, func(text string) { alive(); c.progress(text) })
	if limited.Err() != nil || errors.Is(err, agent.ErrLost) {
		c.Disconnect()
	}
	if err == nil {
		return nil
	}
	return cmp.Or(context.Cause(limited), err)
}

// connect keeps trying where there is reason to think that the host is only rebooting or briefly cut off.
func (c *Conn) connect(ctx context.Context) (*agent.Facts, error) {
	if c.rejected != nil {
		return nil, c.rejected
	}
	var since time.Time
	for delay := 250 * time.Millisecond; ; delay = min(delay*3/2, 5*time.Second) {
		if err := c.pool.reserve(ctx, c.outOfService, c.progress); err != nil {
			return nil, err
		}
		since = cmp.Or(since, time.Now())
		facts, err := c.login(ctx)
		_, letIn := errors.AsType[noFacts](err)
		mayBeGoingDown := letIn && time.Since(since) < shutdownGrace
		// A host that let us in before may refuse logins for a while as it boots.
		mayPass := c.reached || c.outOfService && (mayBeGoingDown || errors.Is(err, remote.ErrUnreachable))
		if err == nil || c.rejected != nil || !mayPass || ctx.Err() != nil {
			return facts, err
		}
		c.progress("waiting for SSH")
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %s", context.Cause(ctx), err.Error())
		case <-time.After(delay):
		}
		if time.Since(since) >= c.patience() {
			return nil, problem.New("the host did not come back within %s: %v", c.patience(), err).Then("look at its console, then run this again")
		}
	}
}

// login makes one attempt in the room that has been reserved, and proves each time that the host is the Node.
func (c *Conn) login(ctx context.Context) (*agent.Facts, error) {
	limit := loginSilence
	if c.reached || c.outOfService {
		limit = min(limit, c.patience())
	}
	limited, alive, stop := unlessSilent(ctx, limit, fmt.Errorf("%w %w", remote.ErrUnreachable,
		problem.New("the host: the login has hung for %s", limit).Then("check that plain ssh and sudo work there")))
	defer stop()
	link, err := c.pool.Dial(limited, c.settings, addressesOf(c.node), alive)
	if err != nil {
		c.pool.unreserve()
		if errors.Is(err, remote.ErrRejected) {
			c.rejected = err
		}
		return nil, cmp.Or(context.Cause(limited), err)
	}
	alive()
	facts := &agent.Facts{}
	if err = link.Call(limited, agent.Request{Op: agent.OpFacts}, facts, c.progress); err != nil {
		err = noFacts{cmp.Or(context.Cause(limited), err)}
	} else if c.node != nil && !SameMachine(c.node, facts) {
		err = wrongMachine(c.node, facts)
		c.rejected = err
	}
	if err != nil {
		c.pool.close(link)
		return nil, err
	}
	c.link, c.reached = link, true
	return facts, nil
}

func (c *Conn) patience() time.Duration { return cmp.Or(c.OwnPatience, c.pool.Patience) }
