// Package resolve has dnf or yum work out what a job does to a host's packages, and judges that.
package resolve

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/errata"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/packages/dnf"
	"rhel-upgrade/pkg/internal/host/packages/yum"
	"rhel-upgrade/pkg/internal/host/probe"
	"rhel-upgrade/pkg/internal/host/settings"
)

// Transaction is a release's needs, set against what this host has.
type Transaction struct {
	*packages.Manager
	Needs release.Needs
	host  *probe.Host
	rhel  int
	// toPatch says that the node's packages are wanted even where the options ask only for errata.
	toPatch bool

	// session is the one that was opened last, or nil. Online says that it has the repositories.
	session packages.Session
	Online  bool
	// repos are the host's, as any session has found them.
	repos []packages.Repo

	// releaseRepoChecked says that it is known whether the release's repository has to be switched on.
	releaseRepoChecked bool
	// running and known are nil until they have been read.
	running *errata.Host
	known   *knownErrata

	Warnings []string
	// Held describes the holds that have kept something out of a stored set.
	Held []string
}

// ManagerOf is a host's package manager, with no options yet.
func ManagerOf(h *probe.Host) *packages.Manager {
	return &packages.Manager{Root: h.Root, Progress: h.Progress, Proxied: h.Proxied}
}

// Begin waits for any other package manager first. The transaction has to be closed.
func Begin(ctx context.Context, h *probe.Host, job agent.Job) (t *Transaction, err error) {
	t = &Transaction{Manager: ManagerOf(h), host: h, Needs: release.Needs{Minor: job.To}, toPatch: job.Patch > 0}
	t.rhel, _ = release.SplitRHEL(h.RHELVersion())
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

func (t *Transaction) useOptions(options agent.PackageOptions) error {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return err
	}
	needs, err := release.For(t.Needs.Minor, t.rhel, unix.ByteSliceToString(system.Machine[:]), options.Overrides)
	if err != nil {
		return err
	}
	t.Options, t.Needs = options, needs
	t.NoContainerTools = slices.Contains(needs.Settings, settings.NoContainerTools)
	return settings.Check(needs.Settings)
}

// open begins a session. The first with the repositories also finds that of the release.
func (t *Transaction) open(ctx context.Context, source packages.Source) error {
	if err := t.replaceSession(ctx, source); err != nil || source.Offline || t.releaseRepoChecked {
		return err
	}
	t.releaseRepoChecked = true
	return t.addReleaseRepo(ctx, source)
}

// replaceSession ends the session before it, so that the metadata is in memory only once.
func (t *Transaction) replaceSession(ctx context.Context, source packages.Source) error {
	t.Close()
	open := dnf.Open
	if t.Yum {
		open = yum.Open
	}
	session, err := open(ctx, t.Manager, source)
	if err == nil {
		t.session, t.Online, t.repos = session, !source.Offline, session.Repos()
	}
	return err
}

// EnsureSession opens one that needs no network, unless there is one.
func (t *Transaction) EnsureSession(ctx context.Context) error {
	if t.session != nil {
		return nil
	}
	return t.open(ctx, packages.Source{Offline: true})
}

func (t *Transaction) Close() {
	if t.session != nil {
		t.session.Close()
	}
	t.session, t.Online = nil, false
}

func (t *Transaction) traitsOf(p packages.Package) packages.Traits { return t.session.Traits()[p] }

func (t *Transaction) Warn(format string, args ...any) {
	t.Warnings = lists.Union(t.Warnings, fmt.Sprintf(format, args...))
}

func (t *Transaction) ApplySettings(ctx context.Context) error {
	return errors.Join(t.DisableContainerTools(), settings.Host{Root: t.Root, Installed: t.Installed}.Apply(ctx, t.Needs.Settings))
}

// PendingSettings are those that ApplySettings would have something to do for, once the host has these packages.
func (t *Transaction) PendingSettings(ctx context.Context, installed packages.List) []string {
	host := settings.Host{Root: t.Root, Installed: installed}
	return slices.DeleteFunc(slices.Clone(t.Needs.Settings), func(name string) bool {
		if name == settings.NoContainerTools {
			return !t.HasContainerTools()
		}
		return !host.Pending(ctx, name)
	})
}

func (t *Transaction) withinPins(name, version string) bool {
	return strings.HasPrefix(packages.WithoutEpoch(version), t.Needs.VersionPrefix(name))
}

// mustChange reports whether the release cannot run with a package left as it is.
func (t *Transaction) mustChange(name string) bool {
	return release.OfTheNode(name) && !t.withinPins(name, t.Installed.Version(name))
}
