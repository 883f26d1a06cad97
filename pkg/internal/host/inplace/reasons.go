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
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/probe"
	"rhel-upgrade/pkg/internal/host/resolve"
	"rhel-upgrade/pkg/internal/host/store"
)

// mostReasons saves looking into every package of a large transaction.
const mostReasons = 5

// surroundings is what a package must stay clear of, to be changed while the node serves.
type surroundings struct {
	managed  []string
	calledBy map[string]string
	inUse    *usage
	triggers []packages.Trigger
	// requiredBy names a package of the node or the boot for each package or path that those require.
	requiredBy map[string]string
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
	for _, c := range changes {
		if len(reasons) == mostReasons {
			break
		} else if payload, err := payloadOf(ctx, t, c, set); err != nil {
			note(c.Name, "cannot be examined: "+err.Error())
		} else {
			note(c.Name, around.objection(c.Name, payload))
		}
	}
	return reasons
}

func surroundingsOf(ctx context.Context, h *probe.Host, t *resolve.Transaction) (*surroundings, error) {
	config, err := h.ExpectedConfig(nil)
	if err != nil {
		return nil, err
	}
	inUse, useErr := filesInUse(h)
	triggers, err := t.Triggers(ctx)
	requirements, requirementsErr := packages.ReadRequirements(ctx)
	var vital []string
	for _, p := range t.Installed {
		if t.Needs.OfTheNode(p.Name, p.Version) || release.PartOfTheBoot(p.Name) {
			vital = append(vital, p.Name)
		}
	}
	return &surroundings{config.Paths(), calls.Mentioned(config), inUse, triggers, requirements.Behind(vital)}, errors.Join(useErr, err, requirementsErr)
}

func payloadOf(ctx context.Context, t *resolve.Transaction, c hoststate.Change, set *store.Set) (payload packages.Payload, err error) {
	if t.Installed.Version(c.Name) != "" {
		payload, err = t.PayloadOf(ctx, "--", c.Name)
	}
	if set == nil || c.Action == hoststate.Erase || err != nil {
		return payload, err
	}
	coming, err := t.PayloadOf(ctx, "-p", set.Files.Paths()[packages.Incoming(c)])
	return packages.Payload{Paths: append(payload.Paths, coming.Paths...), Scripted: payload.Scripted || coming.Scripted}, err
}

// objection completes a sentence that begins with the package's name, or is empty.
func (s *surroundings) objection(name string, payload packages.Payload) string {
	for _, path := range payload.Paths {
		if user := s.inUse.user(path); user != "" {
			return "has " + path + ", which is in use by " + user
		}
	}
	for _, path := range payload.Paths {
		switch real, user := s.inUse.resolved(path), cmp.Or(s.calledBy[path], s.requiredBy[path]); {
		case slices.Contains(s.managed, path) || slices.Contains(s.managed, real):
			return "has " + path + ", which the machine config manages"
		case release.ReadAtBoot(path):
			return "has " + path + ", which is part of the boot"
		case user != "":
			return "has " + path + ", which " + user + " needs"
		}
	}
	if s.requiredBy[name] != "" {
		return "is required by " + s.requiredBy[name]
	}
	for _, trigger := range s.triggers {
		if trigger.On == name || slices.ContainsFunc(payload.Paths, func(path string) bool { return strings.HasPrefix(path, trigger.On) }) {
			return "sets off a script of " + trigger.Owner + ", which could do anything"
		}
	}
	if payload.Scripted {
		return "has a scriptlet, which could do anything"
	}
	return ""
}
