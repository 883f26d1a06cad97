// Package commands is what a host can be asked: by the admin's side, by our own units, and on its command line.
// Nothing on this side holds cluster credentials.
package commands

import (
	"context"
	"os"
	"syscall"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/machine"
	"rhel-upgrade/pkg/internal/host/prepare"
	"rhel-upgrade/pkg/internal/host/probe"
)

// Host is this machine.
type Host struct{ *probe.Host }

func at(root string, progress func(string)) *Host { return &Host{probe.At(root, progress)} }

func (h *Host) machine() install.Machine { return machine.New(h.Host) }

func (h *Host) preparing() *prepare.Host { return &prepare.Host{Host: h.Host, Machine: h.machine()} }

// New takes charge of this machine, and of the process's path and umask, which sudo and hardening vary.
func New(progress func(string)) (*Host, error) {
	if os.Geteuid() != 0 {
		return nil, problem.New("this command needs root").Then("run it with sudo")
	}
	syscall.Umask(0o022)
	return at("/", progress), os.Setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
}

// Handle does one request from the admin's side. One that fails in a shutdown is left for the next boot to answer.
func (h *Host) Handle(ctx context.Context, request agent.Request, progress func(string)) (any, error) {
	h.Progress = progress
	result, err := h.answer(ctx, request)
	if err != nil && h.Systemd.ShuttingDown(ctx) {
		return nil, agent.ErrLost
	}
	return result, err
}

func (h *Host) answer(ctx context.Context, request agent.Request) (any, error) {
	switch request.Op {
	case agent.OpFacts:
		return h.Facts(ctx)
	case agent.OpVerify:
		return h.Verify(ctx, request.Job)
	case agent.OpLogs:
		return h.Logs(ctx), nil
	}
	if err := probe.CheckNotCoreOS(h.Root); err != nil {
		return nil, err
	}
	switch request.Op {
	case agent.OpHistory:
		return h.history(ctx, request)
	case agent.OpChanges:
		return h.Store.Changes()
	case agent.OpRecord:
		return true, h.Store.Record(*request.Entry)
	case agent.OpPlan:
		return h.preparing().Plan(ctx, request.Job)
	case agent.OpErrata:
		return h.preparing().Exposure(ctx, request.Job)
	case agent.OpWorkloads:
		return h.Workloads(ctx)
	case agent.OpInstall:
		return h.install(ctx, request.Run)
	case agent.OpAwaitMCD:
		return h.AwaitMCD(ctx)
	case agent.OpRepair:
		return h.repair(ctx, request.Job)
	case agent.OpUnits:
		return h.GoodUnits(ctx)
	case agent.OpExamine:
		return h.preparing().Examine(ctx, request.Job)
	}
	return h.change(ctx, request)
}
