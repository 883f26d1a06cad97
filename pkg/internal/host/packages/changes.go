package packages

import (
	"slices"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/release"
)

// Incoming is the package that a change brings.
func Incoming(c agent.Change) Package { return Package{c.Name, c.Arch, c.To} }

// Outgoing is the package that an erasure takes away.
func Outgoing(c agent.Change) Package { return Package{c.Name, c.Arch, c.From} }

// Needed lists the packages that some changes bring.
func Needed(changes []agent.Change) (needed []Package) {
	for _, c := range changes {
		if c.Action != agent.Erase {
			needed = append(needed, Incoming(c))
		}
	}
	return needed
}

func specs(list []Package) (names []string) {
	for _, p := range list {
		names = append(names, p.String())
	}
	return names
}

// newest is the version of the package that a change is about, or empty.
func (in Installed) newest(c agent.Change) string {
	return slices.DeleteFunc(slices.Clone(in), func(p Package) bool { return p.Name != c.Name || p.Arch != c.Arch }).Version(c.Name)
}

// Pending drops the changes that the database already reflects, or has gone past.
func (in Installed) Pending(changes []agent.Change) []agent.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c agent.Change) bool {
		if c.Action == agent.Erase {
			return !slices.Contains(in, Outgoing(c))
		}
		return slices.ContainsFunc(in, func(p Package) bool {
			return p.Name == c.Name && p.Arch == c.Arch && (p.Version == c.To || c.Action != agent.Downgrade && Newer(p.Version, c.To))
		})
	})
}

// VersionAfter is the version of a name once the changes are made, or empty.
func (in Installed) VersionAfter(name string, changes []agent.Change) string {
	version := in.Version(name)
	for _, c := range changes {
		if c.Name == name && c.Action != agent.Erase {
			return c.To
		} else if c.Name == name {
			version = ""
		}
	}
	return version
}

// Overtaken reports whether somebody has installed a newer version than either side of a change.
func (in Installed) Overtaken(c agent.Change) bool {
	now := in.newest(c)
	return c.Action != agent.Erase && now != "" && Newer(now, c.To) && (c.From == "" || Newer(now, c.From))
}

// Leftovers lists the packages that some changes should have taken away.
func (in Installed) Leftovers(changes []agent.Change) []Package {
	return slices.DeleteFunc(slices.Clone(in), func(p Package) bool {
		return !slices.ContainsFunc(changes, func(c agent.Change) bool {
			if c.Action == agent.Erase {
				return p == Outgoing(c)
			}
			return !sideBySide(c) && c.Name == p.Name && c.Arch == p.Arch && c.To != p.Version && slices.Contains(in, Incoming(c))
		})
	})
}

// sideBySide reports whether a change adds a version beside those that are there.
func sideBySide(c agent.Change) bool {
	return release.IsKernel(c.Name) || c.Action == agent.Install && c.From != ""
}

// Inverse returns the changes that will undo some that are yet to be made.
func (in Installed) Inverse(changes []agent.Change) (inverse []agent.Change) {
	for _, c := range changes {
		back := agent.Change{Action: agent.Erase, Name: c.Name, Arch: c.Arch, From: c.To}
		switch now := in.newest(c); {
		case c.Action == agent.Erase:
			back.Action, back.To = agent.Install, c.From
		case now != "" && !sideBySide(c):
			back.Action, back.To = direction(c.To, now), now
		}
		inverse = append(inverse, back)
	}
	return inverse
}

// Rebase restates changes for the database as it is, so that they still end at their own versions.
// Those that seem made are left out only if the database can be believed.
func (in Installed) Rebase(changes []agent.Change, believe bool) (rebased []agent.Change) {
	for _, c := range changes {
		now, made := in.newest(c), believe && slices.Contains(in, Incoming(c))
		switch {
		case c.Action == agent.Erase:
			if !release.IsKernel(c.Name) && now != "" && Newer(now, c.From) {
				c.From = now
			}
			made = !slices.Contains(in, Outgoing(c))
		case release.IsKernel(c.Name), now == c.To:
		case now == "":
			c.Action, c.From = agent.Install, ""
		default:
			c.Action, c.From = direction(now, c.To), now
		}
		if !made {
			rebased = append(rebased, c)
		}
	}
	return rebased
}

func direction(from, to string) agent.Action {
	if Newer(to, from) {
		return agent.Upgrade
	}
	return agent.Downgrade
}
