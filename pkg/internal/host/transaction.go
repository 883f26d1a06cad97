package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/settings"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// transaction is a release's needs, set against what this host has.
type transaction struct {
	*packages.Manager
	needs         release.Needs
	runningKernel string
}

func (h *Host) rhelVersion() string { return h.variable("/etc/os-release", "VERSION_ID") }

func (h *Host) transaction(ctx context.Context, job agent.Job) (*transaction, error) {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return nil, err
	}
	major, _ := release.SplitRHEL(h.rhelVersion())
	needs, err := release.For(job.To, major, unix.ByteSliceToString(system.Machine[:]), job.Packages.Overrides)
	if err != nil {
		return nil, err
	}
	if err := settings.Check(needs.Settings); err != nil {
		return nil, err
	}
	installed, err := packages.ReadInstalled(ctx)
	manager := &packages.Manager{
		Root: h.root, Yum: major == 7, Options: job.Packages, Proxy: job.Proxy, Installed: installed, Progress: h.progress, Proxied: h.proxied,
		NoContainerTools: slices.Contains(needs.Settings, settings.NoContainerTools), Avoid: job.To.LaterBuilds(),
		Pinned: slices.DeleteFunc([]string{release.Runtime, release.Kubelet, release.Hyperkube}, func(name string) bool {
			return strings.HasPrefix(packages.WithoutEpoch(installed.Version(name)), needs.VersionPrefix(name))
		}),
	}
	return &transaction{manager, needs, h.boot.Running()}, err
}

func (t *transaction) applySettings(ctx context.Context) error {
	return errors.Join(t.DisableModule(), settings.Host{Root: t.Root, Installed: t.Installed}.Apply(ctx, t.needs.Settings))
}

// stagedRequest is what is left to do of a staged set.
func (t *transaction) stagedRequest(set *store.Set) packages.Request {
	files := filesOf(set)
	return t.requestOf(t.Installed.Pending(set.Changes), func(p packages.Package) string { return files[p] })
}

func filesOf(set *store.Set) map[packages.Package]string {
	files := map[packages.Package]string{}
	for _, f := range set.Files {
		files[packageIn(f)] = f.Path
	}
	return files
}

func packageIn(file store.File) packages.Package {
	return packages.Package{Name: file.Name, Arch: file.Arch, Version: file.Version}
}

// fingerprint stands for all that decides what a set does. Which old kernel dnf erases depends on which one runs.
func (t *transaction) fingerprint(set *store.Set) string {
	if slices.ContainsFunc(set.Changes, func(c agent.Change) bool { return c.Action == agent.Erase && release.IsKernel(c.Name) }) {
		return t.Installed.Fingerprint() + " " + t.runningKernel
	}
	return t.Installed.Fingerprint()
}

// test tries a staged set on the host as it is now, unless that has been done.
func (t *transaction) test(ctx context.Context, set *store.Set) error {
	request := t.stagedRequest(set)
	if set.Tested != t.fingerprint(set) && !request.Empty() {
		changes, err := t.Test(ctx, request)
		if err != nil {
			return err
		}
		if extra := unlisted(changes, set.Changes); extra != "" {
			return problem.New("on the host as it is now, the staged set would also %s", extra).Then("run rhel-upgrade stage for this node to resolve it again")
		}
	}
	set.Tested = t.fingerprint(set)
	return t.checkPins(t.Installed.Pending(set.Changes))
}

// unlisted describes a change that is not among those planned.
func unlisted(changes, planned []agent.Change) string {
	for _, c := range changes {
		same := func(p agent.Change) bool { return p.Name == c.Name && p.To == c.To && (c.To != "" || p.From == c.From) }
		if !slices.ContainsFunc(planned, same) {
			return strings.TrimSpace(fmt.Sprintf("%s %s %s", c.Action, c.Name, c.To))
		}
	}
	return ""
}
