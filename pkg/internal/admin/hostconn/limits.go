package hostconn

import (
	"context"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
)

const (
	// loginSilence leaves a person time to type a passphrase.
	loginSilence = 90 * time.Second
	// quickSilence is for the requests that only read.
	quickSilence = time.Minute
	// shutdownGrace is how long sshd may outlive the rest of a host that is going down.
	shutdownGrace = 30 * time.Second
)

// longSilence is how long a host may say nothing in the course of each of the other requests.
var longSilence = map[agent.Op]time.Duration{
	agent.OpVerify: 5 * time.Minute, agent.OpRepair: 5 * time.Minute, agent.OpDisarm: 5 * time.Minute,
	agent.OpAbort: 5 * time.Minute, agent.OpDiscard: 5 * time.Minute, agent.OpHistory: 5 * time.Minute, agent.OpChanges: 5 * time.Minute,
	agent.OpPlan: 15 * time.Minute, agent.OpExamine: 15 * time.Minute, agent.OpErrata: 15 * time.Minute, agent.OpFinish: 15 * time.Minute,
	agent.OpStage: 2 * time.Hour, agent.OpArm: 2 * time.Hour, agent.OpInstall: 2 * time.Hour,
}

// unlessSilent gives a context that ends with a cause once alive has not been called for the limit.
func unlessSilent(parent context.Context, limit time.Duration, cause error) (_ context.Context, alive, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	timer := time.AfterFunc(limit, func() { cancel(cause) })
	return ctx, func() { timer.Reset(limit) }, func() { timer.Stop(); cancel(nil) }
}
