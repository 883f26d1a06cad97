package host

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/problem"
)

// Anything else could be taken for an option, a file or a URL.
var packageSpec = regexp.MustCompile(`^\w[\w.+*:~^-]*$`)

// resolve works out the transaction that the options ask for.
func (t *transaction) resolve(ctx context.Context) (packages.Resolution, error) {
	request := packages.Request{Install: slices.Clone(t.Options.Add)}
	ask := func(name, spec string) {
		chosen := regexp.MustCompile(`^` + regexp.QuoteMeta(name) + `-\d`)
		if !slices.ContainsFunc(t.Options.Add, chosen.MatchString) && !packages.MatchesAny(t.Options.Exclude, name) && !slices.Contains(request.Install, spec) {
			request.Install = append(request.Install, spec)
		}
	}
	for _, name := range t.listed(ctx) {
		ask(name, t.needs.Spec(name))
	}
	if t.Options.Patching.Chosen() {
		updates, err := t.Updates(ctx, t.needs.Minor.LaterVersions())
		if err != nil {
			return packages.Resolution{}, err
		}
		for _, p := range updates {
			if t.needs.VersionPrefix(p.Name) != "" && !t.needs.Retires(p.Name) {
				ask(p.Name, t.needs.Spec(p.Name))
			} else if !t.needs.Retires(p.Name) {
				ask(p.Name, p.Name+"."+p.Arch)
			}
		}
	}
	for _, p := range t.Installed {
		if t.needs.Retires(p.Name) && !packages.MatchesAny(t.Options.Exclude, p.Name) {
			request.Remove = append(request.Remove, p.Name)
		}
	}
	return t.resolveRequest(ctx, request)
}

func (t *transaction) resolveRequest(ctx context.Context, request packages.Request) (packages.Resolution, error) {
	for _, spec := range request.Install {
		if !packageSpec.MatchString(spec) {
			return packages.Resolution{}, problem.New("%q is not the name of a package", spec).Then("correct --package or the release file")
		}
	}
	if request.Empty() {
		return packages.Resolution{}, nil
	}
	return t.Resolve(ctx, request)
}

// listed has those of the release's packages that are to be brought up to date.
func (t *transaction) listed(ctx context.Context) []string {
	node, support, onlyErrata := t.needs.Node, t.needs.Support, t.Options.Patching.Security
	if t.Options.NoOSUpdates || onlyErrata {
		support = packages.Unprovided(ctx, support)
	}
	if onlyErrata && !t.crossesMinor() {
		absent := packages.Unprovided(ctx, node)
		node = slices.DeleteFunc(slices.Clone(node), func(name string) bool {
			return !slices.Contains(absent, name) && t.withinPins(name, t.Installed.Version(name))
		})
	}
	return slices.Concat(node, support)
}

func (t *transaction) withinPins(name, version string) bool {
	return strings.HasPrefix(packages.WithoutEpoch(version), t.needs.VersionPrefix(name))
}

// requestOf asks for exactly some changes. It leaves to the solver the erasures that follow from them.
func (t *transaction) requestOf(changes []agent.Change, operand func(packages.Package) string) (request packages.Request) {
	for _, c := range changes {
		if c.Action != agent.Erase {
			request.Install = append(request.Install, operand(packages.Incoming(c)))
		} else if t.needs.Retires(c.Name) && c.ReplacedBy == "" {
			request.Remove = append(request.Remove, c.Name)
		}
	}
	return request
}
