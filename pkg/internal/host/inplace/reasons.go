// Package inplace tells whether packages can be changed while the node serves.
package inplace

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/calls"
	"rhel-upgrade/pkg/internal/host/inuse"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/probe"
	"rhel-upgrade/pkg/internal/host/resolve"
	"rhel-upgrade/pkg/internal/host/store"
)

// mostReasons keeps the plan of a large transaction readable.
const mostReasons = 5

// surroundings is what a package must stay clear of, to be changed while the node serves.
type surroundings struct {
	managed  []string
	calledBy map[string]string
	inUse    *inuse.Usage
	triggers []packages.Trigger
	// requiredBy names a package of the node or the boot for each package or path that those require.
	requiredBy map[string]string
	// paths has the directories in which installed packages have files, and all that comes or goes.
	paths []string
}

// ReasonsToReboot is empty only if it is certain that the node can serve through some changes.
// Until there is a set, it can judge only the packages that are replaced.
func ReasonsToReboot(ctx context.Context, h *probe.Host, t *resolve.Transaction, changes []hoststate.Change, set *store.Set) (reasons []string) {
	note := func(name, why string) {
		if reason := name + " " + why; why != "" && !slices.Contains(reasons, reason) && len(reasons) < mostReasons {
			reasons = append(reasons, reason)
		}
	}
	for _, c := range changes {
		if t.Needs.OfTheNode(c.Name, c.From+c.To) {
			note(c.Name, "is one of the release's node packages")
		} else if release.PartOfTheBoot(c.Name) {
			note(c.Name, "is part of the boot")
		}
	}
	if reasons != nil {
		return reasons
	}
	around, err := surroundingsOf(ctx, h, t)
	if err != nil {
		return []string{"it cannot be told what the host is using: " + err.Error()}
	}
	payloads, err := payloadsOf(ctx, t, changes, set)
	if err != nil {
		return []string{"the packages cannot be examined: " + err.Error()}
	}
	for _, c := range changes {
		if len(reasons) == mostReasons {
			return reasons
		}
		payload := payloads[c.Name]
		note(c.Name, around.objection(c.Name, payload))
		around.paths = append(around.paths, payload.Paths...)
		around.paths = append(around.paths, payload.Directories...)
	}
	for _, c := range changes {
		note(c.Name, around.ownTrigger(payloads[c.Name]))
	}
	return reasons
}

func surroundingsOf(ctx context.Context, h *probe.Host, t *resolve.Transaction) (*surroundings, error) {
	config, err := h.ExpectedConfig(nil)
	if err != nil {
		return nil, err
	}
	inUse, useErr := inuse.Read(h)
	triggers, err := t.Triggers(ctx)
	requirements, requirementsErr := packages.ReadRequirements(ctx)
	directories, directoriesErr := packages.Directories(ctx)
	var vital []string
	for _, p := range t.Installed {
		if t.Needs.OfTheNode(p.Name, p.Version) || release.PartOfTheBoot(p.Name) {
			vital = append(vital, p.Name)
		}
	}
	return &surroundings{config.Paths(), calls.Mentioned(config), inUse, triggers, requirements.Behind(vital), directories}, errors.Join(useErr, err, requirementsErr, directoriesErr)
}

func payloadsOf(ctx context.Context, t *resolve.Transaction, changes []hoststate.Change, set *store.Set) (packages.Payloads, error) {
	move := packages.MoveOf(changes)
	installed := t.Installed.Named(move.Touched().Names()...).Names()
	if set == nil {
		return t.ReadPayloads(ctx, installed, nil)
	}
	return t.ReadPayloads(ctx, installed, set.Files.Paths().Of(move.After))
}

// objection completes a sentence that begins with the package's name, or is empty.
func (s *surroundings) objection(name string, payload packages.Payload) string {
	for _, path := range payload.Paths {
		if user := s.inUse.User(path); user != "" {
			return "has " + path + ", which is in use by " + user
		} else if user := s.inUse.ZoneUser(path); user != "" && len(payload.Digests[path]) > 1 {
			return "changes " + path + ", the time zone of " + user
		}
	}
	for _, path := range payload.Paths {
		switch real, user := s.inUse.Resolved(path), cmp.Or(s.calledBy[path], s.requiredBy[path]); {
		case slices.Contains(s.managed, path) || slices.Contains(s.managed, real):
			return "has " + path + ", which the machine config manages"
		case release.ReadAtBoot(path):
			return "has " + path + ", which is part of the boot"
		case user != "":
			return "has " + path + ", which " + user + " needs"
		}
	}
	if s.requiredBy[name] != "" && !onlyTimeZones(payload) {
		return "is required by " + s.requiredBy[name]
	}
	for _, trigger := range s.triggers {
		if trigger.On == name || anyUnder(trigger.On, payload.Paths) || anyUnder(trigger.On, payload.Directories) {
			return "sets off a script of " + trigger.Owner + ", which could do anything"
		}
	}
	if payload.Scripted {
		return "has a scriptlet, which could do anything"
	}
	return ""
}

// onlyTimeZones is true of tzdata. glibc requires it, but it has no code, and no boot depends on it.
func onlyTimeZones(payload packages.Payload) bool {
	zone := func(path string) bool { return strings.HasPrefix(path, inuse.ZoneDir) }
	other := func(path string) bool {
		return !zone(path) && !strings.HasPrefix(path, "/usr/share/doc/") && !strings.HasPrefix(path, "/usr/share/licenses/")
	}
	return slices.ContainsFunc(payload.Paths, zone) && !slices.ContainsFunc(payload.Paths, other)
}

// ownTrigger is an objection too. As a package comes or goes, rpm runs its file triggers if any package has a file that they watch.
func (s *surroundings) ownTrigger(payload packages.Payload) string {
	for _, watched := range payload.Watches {
		if anyUnder(watched, s.paths) {
			return "runs a script on the files in " + watched + ", which could do anything"
		}
	}
	return ""
}

// anyUnder matches as rpm does for a file trigger.
func anyUnder(prefix string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path, prefix) })
}
