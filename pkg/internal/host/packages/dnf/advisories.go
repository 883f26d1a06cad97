package dnf

import (
	"context"
	"encoding/xml"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/packages"
)

// advisories is the script's answer.
type advisories struct {
	List []struct {
		packages.Heading
		Fixes []struct {
			Package  packages.Package
			Replaces string
		}
	}
	// Mentions are the advisories whose XML has one of the search's IDs anywhere in it.
	Mentions []string
	Gaps     []agent.Gap
	// Spent says that it has had to enable modules, after which it would solve wrongly.
	Spent bool
}

func (s *session) Advisories(ctx context.Context, search packages.Search) (*packages.Advisories, error) {
	var answer advisories
	if err := s.ask(ctx, "advisories", arguments{"names": orEmpty(search.Names), "ids": orEmpty(search.IDs)}, &answer); err != nil {
		return nil, err
	}
	if answer.Spent {
		s.Close()
	}
	found := &packages.Advisories{Gaps: answer.Gaps, Unheard: slices.Clone(search.IDs)}
	for _, listed := range answer.List {
		advisory := listed.Advisory()
		for _, fix := range listed.Fixes {
			advisory.FixedIn = append(advisory.FixedIn, agent.Build{Name: fix.Package.Name, Arch: fix.Package.Arch, Version: fix.Package.Version, Replaces: fix.Replaces})
		}
		found.List = append(found.List, advisory)
		found.Unheard = slices.DeleteFunc(found.Unheard, advisory.Answers)
	}
	for _, text := range answer.Mentions {
		var update packages.Update
		if err := xml.Unmarshal([]byte(text), &update); err == nil { // one that cannot be read answers nothing
			found.Unheard = slices.DeleteFunc(found.Unheard, update.Advisory().Answers)
		}
	}
	return found, nil
}

func (s *session) Offers(ctx context.Context, names []string) (offers []packages.Offer, err error) {
	err = s.ask(ctx, "offers", arguments{"names": orEmpty(names)}, &offers)
	return offers, err
}

func (s *session) VersionsAt(ctx context.Context, times map[string]time.Time) (versions map[string]string, err error) {
	seconds := map[string]int64{}
	for name, at := range times {
		seconds[name] = at.Unix()
	}
	err = s.ask(ctx, "versions_at", arguments{"times": seconds}, &versions)
	return versions, err
}
