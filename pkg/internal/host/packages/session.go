package packages

import (
	"context"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
)

// Manager is a host's dnf, or its yum on RHEL 7, with the admin's options.
type Manager struct {
	Root      string
	Yum       bool
	Options   agent.PackageOptions
	Proxy     agent.Proxy
	Installed List
	Progress  func(string)
	// NoContainerTools leaves out the module, and any repository, of that name.
	NoContainerTools bool
	// ReleaseRepo is enabled beside those that the options name, unless it is empty.
	ReleaseRepo string
	// Proxied gathers the repositories that only the cluster's proxy reaches.
	Proxied map[string]bool
}

// Program is its name.
func (m *Manager) Program() string {
	if m.Yum {
		return "yum"
	}
	return "dnf"
}

// EnabledRepos are those that are switched on for this transaction.
func (m *Manager) EnabledRepos() []string {
	if m.ReleaseRepo == "" {
		return m.Options.EnableRepos
	}
	return append(slices.Clone(m.Options.EnableRepos), m.ReleaseRepo)
}

// Source is where a session takes packages from.
type Source struct {
	// Offline takes them from Files alone, and needs no network. Otherwise they come from the repositories.
	Offline bool
	Files   []File
	// Refresh compares the cached metadata with the repositories, however new it is.
	Refresh bool
	// Optional does not try again when a repository does not answer.
	Optional bool
}

// File is an RPM on the disk, with the repository whose exclude settings go for it.
type File struct {
	Package Package `json:"package"`
	Path    string  `json:"path"`
	Repo    string  `json:"repo"`
}

// Session puts questions to dnf or yum. Only Download and the metadata cache change the host.
type Session interface {
	// Solve works out a transaction. If there is none, the error is an *Unsolvable.
	Solve(ctx context.Context, request Request) (*Transaction, error)
	// Holds says how the site holds the builds of some names, installed or not.
	Holds(ctx context.Context, names []string) (Holds, error)
	// Traits describes the installed packages, the files, and what Solve has brought up. Most packages have none.
	Traits() map[Package]Traits
	// Repos lists the host's repositories, enabled or not.
	Repos() []Repo

	// Those from here to Download are for a session with the repositories.

	// Advisories has those with something newer than the host's packages, and those that a search asks for.
	Advisories(ctx context.Context, search Search) (*Advisories, error)
	// Offers lists the builds of some names that the repositories have, held or not.
	Offers(ctx context.Context, names []string) ([]Offer, error)
	// VersionsAt says which version the host had of each of some names at a time. It leaves out those that it cannot tell.
	VersionsAt(ctx context.Context, times map[string]time.Time) (map[string]string, error)
	// Offered finds those of some builds that the repositories have, held or not.
	Offered(ctx context.Context, wanted List) (map[Package]Origin, error)
	// Download fetches the very builds that a request installs.
	Download(ctx context.Context, request Request, dir string) error

	// Test and CheckSignatures are for a session with files.

	// Test is Solve, and then has rpm try the transaction.
	Test(ctx context.Context, request Request) (*Transaction, error)
	CheckSignatures(ctx context.Context) error

	Close()
}

// Request is what a transaction should do. Packages are named as on dnf's command line.
type Request struct {
	Install []string `json:"install,omitempty"`
	Remove  []string `json:"remove,omitempty"`
	// Upgrade chooses updates, as the options of dnf upgrade do.
	Upgrade agent.Patching `json:"upgrade"`
	// PassOver is not among those updates, though a dependency may still bring it.
	PassOver []string `json:"passOver,omitempty"`
	// Avoid is not taken at all. Hide is not seen even where it is installed, as with dnf's --exclude.
	Avoid []string `json:"avoid,omitempty"`
	Hide  []string `json:"hide,omitempty"`

	// MayErase lets dnf erase what is in the way, if nothing else will do.
	MayErase bool `json:"mayErase,omitempty"`
	// MayEraseRunningKernel is for a rollback, which erases the new kernel only after its reboot.
	MayEraseRunningKernel bool `json:"mayEraseRunningKernel,omitempty"`
	// RetireNone lifts the limit on versions side by side.
	RetireNone bool `json:"retireNone,omitempty"`
	// NoExtras leaves out weak dependencies.
	NoExtras bool `json:"noExtras,omitempty"`
	// SkipBroken leaves out the updates that cannot be installed.
	SkipBroken bool `json:"skipBroken,omitempty"`
}

// Empty reports whether it asks for nothing.
func (r Request) Empty() bool { return len(r.Install)+len(r.Remove) == 0 && !r.Upgrade.Chosen() }

// Exactly asks for some changes, and for nothing else. A package that is obsoleted goes unasked.
func Exactly(changes []hoststate.Change) Request {
	request := Request{RetireNone: true, NoExtras: true}
	for _, c := range changes {
		if c.Action != hoststate.Erase {
			request.Install = append(request.Install, Incoming(c).Spec())
		} else if c.ReplacedBy == "" {
			request.Remove = append(request.Remove, Outgoing(c).Spec())
		}
	}
	return request
}

// Transaction is dnf's answer to a request.
type Transaction struct {
	Move
	// Streams are the modules that it would enable, as name:stream.
	Streams []string
}

// Describe completes a move from what is known of its packages.
func (m *Move) Describe(traits map[Package]Traits) {
	touched := m.Touched()
	sideBySide := touched.Where(func(p Package) bool { return traits[p].SideBySide || m.IsSideBySide(p) })
	kernels := touched.Where(func(p Package) bool { return traits[p].Kernel }).With(touched.Named(m.Kernels...))
	m.SideBySide, m.Kernels = sideBySide.Names(), kernels.Names()
}

// Traits are what matters of a package beside its version.
type Traits struct {
	SideBySide bool `json:"sideBySide"`
	Kernel     bool `json:"kernel"`
	// Requires has those of its requirements that mention a kernel, and Modules the paths of its kernel modules.
	Requires []string `json:"requires"`
	Modules  []string `json:"modules"`
	// Symbols are those of the kernel that it provides, as far as an installed package requires them.
	Symbols []string `json:"symbols"`
}

// Holds completes, for each held build, a sentence that begins with its name and "is".
type Holds map[Package]string

// On is the hold on any build of a name, or empty.
func (h Holds) On(name string) (hold string) {
	for p, how := range h {
		if p.Name == name && (hold == "" || how < hold) {
			hold = how
		}
	}
	return hold
}

// Against lists the builds that a move would bring, or take away altogether, in spite of a hold.
// A hold on nothing but the installed build does not keep another from taking its place.
func (h Holds) Against(move Move) List {
	return move.Added().With(move.Erased()).Where(func(p Package) bool { return h[p] != "" })
}

// Unsolvable says why a request has no transaction.
type Unsolvable struct {
	Unmatched []Unmatched `json:"unmatched"`
	// Blocked is filled in if there would be one but for the site's holds.
	Blocked []Blocked `json:"blocked"`
	// Detail is in the solver's words.
	Detail string `json:"detail"`
}

func (u *Unsolvable) Error() string { return strings.Join(strings.Fields(u.Detail), " ") }

// ByAHold reports whether one of the site's holds is a cause.
func (u *Unsolvable) ByAHold() bool {
	return len(u.Blocked) > 0 || slices.ContainsFunc(u.Unmatched, func(unmatched Unmatched) bool { return unmatched.Hold != "" })
}

// Unmatched is a package that was asked for and cannot be seen. With neither cause, nothing offers it.
type Unmatched struct {
	Spec    string `json:"spec"`
	Hold    string `json:"hold"`
	Modular bool   `json:"modular"`
}

// Blocked names a package that needs another version of a held one.
type Blocked struct {
	Name  string `json:"name"`
	Needs string `json:"needs"`
	Hold  string `json:"hold"`
}
