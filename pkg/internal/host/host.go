// Package host is all that runs on a node. It holds no cluster credentials.
package host

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/kernel"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/host/systemd"
	"rhel-upgrade/pkg/internal/problem"
)

const (
	kubeletUnit = "kubelet.service"
	crioUnit    = "crio.service"
	installUnit = "rhel-upgrade-install.service"
	bootUnit    = "rhel-upgrade-boot.service"
)

// Host is this machine.
type Host struct {
	root     string
	store    store.Store
	boot     kernel.Boot
	systemd  systemd.Manager
	progress func(string)
	// proxied remembers, from plan to stage, the repositories that need the cluster's proxy.
	proxied map[string]bool
}

// New takes charge of this machine, and of the process's path and umask, which sudo and hardening vary.
func New(progress func(string)) (*Host, error) {
	if os.Geteuid() != 0 {
		return nil, problem.New("this command needs root").Then("run it with sudo")
	}
	syscall.Umask(0o022)
	return at("/", progress), os.Setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
}

func at(root string, progress func(string)) *Host {
	return &Host{root: root, store: store.Store{Root: root}, boot: kernel.Boot{Root: root}, progress: progress, proxied: map[string]bool{}}
}

// Handle does one request from the admin's side. One that fails in a shutdown is left for the next boot to answer.
func (h *Host) Handle(ctx context.Context, request agent.Request, progress func(string)) (any, error) {
	h.progress = progress
	result, err := h.answer(ctx, request)
	if err != nil && h.systemd.ShuttingDown(ctx) {
		return nil, agent.ErrLost
	}
	return result, err
}

func (h *Host) answer(ctx context.Context, request agent.Request) (any, error) {
	switch request.Op {
	case agent.OpFacts:
		return h.facts(ctx)
	case agent.OpVerify:
		return h.verify(ctx, request.Job)
	case agent.OpLogs:
		return h.logs(ctx), nil
	}
	if err := CheckNotCoreOS(h.root); err != nil {
		return nil, err
	}
	switch request.Op {
	case agent.OpHistory:
		return h.History(request.Since)
	case agent.OpRecord:
		return true, h.Record(*request.Entry)
	case agent.OpPlan:
		return h.plan(ctx, request.Job)
	case agent.OpStage:
		return h.withWaiting(h.stage(ctx, request.Job, request.Plan))
	case agent.OpArm:
		return h.arm(ctx, request.Job, request.Plan, request.BootID, request.Entry.Author)
	case agent.OpDisarm:
		return h.withWaiting(h.disarm(ctx))
	case agent.OpWorkloads:
		return h.workloads(ctx)
	case agent.OpInstall:
		return h.install(ctx, request.Run)
	case agent.OpAwaitMCD:
		return h.awaitMCD(ctx)
	case agent.OpRepair:
		return h.repair(ctx, request.Job)
	case agent.OpUnits:
		return h.goodUnits(ctx)
	case agent.OpExamine:
		return h.examine(ctx, request.Job)
	case agent.OpAbort:
		return h.withWaiting(h.abandon(ctx))
	case agent.OpDiscard:
		return h.withWaiting(h.discard(ctx))
	case agent.OpFinish:
		return h.withWaiting(h.finish(ctx, request.Job.To))
	}
	return nil, fmt.Errorf("unknown request %q", request.Op)
}

const ostreeMarker = "/run/ostree-booted"

// CheckNotCoreOS refuses a change to the system under root if it is booted from ostree.
func CheckNotCoreOS(root string) error {
	if at(root, nil).exists(ostreeMarker) {
		return problem.New("the host is booted from ostree (CoreOS)").Then("leave it to the Machine Config Operator")
	}
	return nil
}

func (h *Host) path(name string) string { return filepath.Join(h.root, name) }

func (h *Host) exists(name string) bool {
	_, err := os.Stat(h.path(name))
	return err == nil
}

// read returns the first of some small files that has anything in it.
func (h *Host) read(names ...string) string {
	for _, name := range names {
		data, _ := os.ReadFile(h.path(name))
		if text := strings.Trim(string(data), " \n\x00"); text != "" {
			return text
		}
	}
	return ""
}

// variable reads NAME=value from a file such as os-release.
func (h *Host) variable(file, name string) string {
	for line := range strings.Lines(h.read(file)) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), name+"="); ok {
			return strings.Trim(value, `"'`)
		}
	}
	return ""
}
