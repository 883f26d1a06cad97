package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/kernel"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/packages/dnf"
	"rhel-upgrade/pkg/internal/host/packages/yum"
	"rhel-upgrade/pkg/internal/host/settings"
	"rhel-upgrade/pkg/internal/release"
)

// transaction is a release's needs, set against what this host has.
type transaction struct {
	*packages.Manager
	boot  kernel.Boot
	rhel  int
	needs release.Needs

	// session is the one that was opened last, or nil. online says that it has the repositories.
	session packages.Session
	online  bool

	warnings []string
	// held describes the holds that have kept something out of a stored set.
	held []string
}

func (h *Host) rhelVersion() string { return h.variable("/etc/os-release", "VERSION_ID") }

func (h *Host) manager() *packages.Manager {
	return &packages.Manager{Root: h.root, Progress: h.progress, Proxied: h.proxied}
}

// transaction waits for any other package manager first. It has to be closed.
func (h *Host) transaction(ctx context.Context, job agent.Job) (t *transaction, err error) {
	t = &transaction{Manager: h.manager(), boot: h.boot, needs: release.Needs{Minor: job.To}}
	t.rhel, _ = release.SplitRHEL(h.rhelVersion())
	t.Yum, t.Proxy = t.rhel == 7, job.Proxy
	if err := t.useOptions(job.Packages); err != nil {
		return nil, err
	}
	if err := t.AwaitLock(ctx); err != nil {
		return nil, err
	}
	t.Installed, err = packages.ReadInstalled(ctx)
	return t, err
}

func (t *transaction) useOptions(options agent.PackageOptions) error {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return err
	}
	needs, err := release.For(t.needs.Minor, t.rhel, unix.ByteSliceToString(system.Machine[:]), options.Overrides)
	if err != nil {
		return err
	}
	t.Options, t.needs = options, needs
	t.NoContainerTools = slices.Contains(needs.Settings, settings.NoContainerTools)
	return settings.Check(needs.Settings)
}

// open ends the session before it, so that the metadata is in memory only once.
func (t *transaction) open(ctx context.Context, source packages.Source) error {
	t.close()
	open := dnf.Open
	if t.Yum {
		open = yum.Open
	}
	session, err := open(ctx, t.Manager, source)
	if err == nil {
		t.session, t.online = session, !source.Offline
	}
	return err
}

func (t *transaction) close() {
	if t.session != nil {
		t.session.Close()
	}
	t.session, t.online = nil, false
}

func (t *transaction) traitsOf(p packages.Package) packages.Traits { return t.session.Traits()[p] }

func (t *transaction) warn(format string, args ...any) {
	t.warnings = union(t.warnings, []string{fmt.Sprintf(format, args...)})
}

func (t *transaction) applySettings(ctx context.Context) error {
	return errors.Join(t.DisableContainerTools(), settings.Host{Root: t.Root, Installed: t.Installed}.Apply(ctx, t.needs.Settings))
}

func (t *transaction) withinPins(name, version string) bool {
	return strings.HasPrefix(packages.WithoutEpoch(version), t.needs.VersionPrefix(name))
}

// mustChange reports whether the release cannot run with a package left as it is.
func (t *transaction) mustChange(name string) bool {
	pinned := name == release.Runtime || name == release.Kubelet || name == release.Hyperkube
	return pinned && !t.withinPins(name, t.Installed.Version(name))
}
