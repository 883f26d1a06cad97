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

// replaces reports whether a change's package takes the place of another. rpm upgrades to and from noarch.
func replaces(c agent.Change, p Package) bool {
	return p.Name == c.Name && (p.Arch == c.Arch || c.Action != agent.Erase && (p.Arch == "noarch" || c.Arch == "noarch"))
}

// inPlaceOf lists the installed packages that a change is about.
func (in Installed) inPlaceOf(c agent.Change) Installed {
	return slices.DeleteFunc(slices.Clone(in), func(p Package) bool { return !replaces(c, p) })
}

func (in Installed) newest(c agent.Change) string { return in.inPlaceOf(c).Version(c.Name) }

// Pending drops the changes that the database already reflects, or has gone past.
func (in Installed) Pending(changes []agent.Change) []agent.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c agent.Change) bool {
		if c.Action == agent.Erase {
			return !slices.Contains(in, Outgoing(c))
		}
		return slices.ContainsFunc(in, func(p Package) bool {
			return replaces(c, p) && (p.Version == c.To || c.Action != agent.Downgrade && Newer(p.Version, c.To))
		})
	})
}

// Remaining is Pending, from the versions that are installed now.
func (in Installed) Remaining(changes []agent.Change) []agent.Change {
	return in.Rebase(in.Pending(changes), true)
}

// After is the database once some changes are made.
func (in Installed) After(changes []agent.Change) Installed {
	after := append(slices.Clone(in), Needed(changes)...)
	gone := after.Leftovers(changes)
	return slices.DeleteFunc(after, func(p Package) bool { return slices.Contains(gone, p) })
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
			return !sideBySide(c) && replaces(c, p) && p != Incoming(c) && slices.Contains(in, Incoming(c))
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
		switch replaced := in.inPlaceOf(c); {
		case c.Action == agent.Erase:
			inverse = append(inverse, agent.Change{Action: agent.Install, Name: c.Name, Arch: c.Arch, To: c.From})
		case len(replaced) == 0 || sideBySide(c):
			inverse = append(inverse, agent.Change{Action: agent.Erase, Name: c.Name, Arch: c.Arch, From: c.To})
		default:
			for _, p := range replaced {
				if !slices.Contains(replaced.Superseded(), p) {
					inverse = append(inverse, agent.Change{Action: direction(c.To, p.Version), Name: p.Name, Arch: p.Arch, From: c.To, To: p.Version})
				}
			}
		}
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
		case sideBySide(c), now == c.To:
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

// Chain joins the way back from a second transaction to that from the one before it, so that both are undone at once.
func Chain(second, first []agent.Change) []agent.Change {
	chained := slices.Clone(first)
	for _, c := range second {
		i := slices.IndexFunc(chained, func(earlier agent.Change) bool {
			if release.IsKernel(c.Name) {
				return earlier == c || c.Action != agent.Erase && Outgoing(earlier) == Incoming(c)
			}
			return replaces(c, Incoming(earlier))
		})
		if i < 0 {
			chained = append(chained, c)
		} else if c.From != "" {
			chained[i].From = c.From
		}
	}
	return chained
}
