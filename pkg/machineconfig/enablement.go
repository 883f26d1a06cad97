package machineconfig

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// explicitUnits are those with an "enabled" value, each once. Spec 2 can list a
// unit twice, and then the later values win.
func (c *Config) explicitUnits() []Unit {
	var units []Unit
	for _, unit := range c.Units {
		i := slices.IndexFunc(units, func(u Unit) bool { return u.Name == unit.Name })
		if i < 0 {
			units = append(units, unit)
			continue
		}
		if unit.Enabled != nil {
			units[i].Enabled = unit.Enabled
		}
		if unit.Mask != nil {
			units[i].Mask = unit.Mask
		}
		if len(unit.Contents) > 0 {
			units[i].Contents = unit.Contents
		}
	}
	return slices.DeleteFunc(units, func(u Unit) bool { return u.Enabled == nil || *u.Enabled && u.masked() })
}

// enablingLinks maps each unit to the links that enable it.
func (t *tree) enablingLinks() (map[string][]string, error) {
	links := map[string][]string{}
	for _, top := range []string{unitDir, runtimeUnitDir} {
		entries, err := t.list(top)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := path.Join(top, entry.Name())
			switch extension := path.Ext(name); {
			case extension == ".wants" || extension == ".requires" || extension == ".upholds":
				members, err := t.list(name)
				if err != nil {
					return nil, err
				}
				for _, member := range members {
					if member.Type() == fs.ModeSymlink {
						links[member.Name()] = append(links[member.Name()], path.Join(name, member.Name()))
					}
				}
			case entry.Type() == fs.ModeSymlink:
				target, err := t.follow(name)
				if err != nil {
					return nil, err
				}
				if unit := path.Base(target); unit != entry.Name() {
					links[unit] = append(links[unit], name)
				}
			}
		}
	}
	return links, nil
}

// enabledBy picks the links that count: an alias does only if the unit asks for it.
func (f unitFile) enabledBy(links map[string][]string) (persistent, runtime []string) {
	for _, link := range links[f.name] {
		if path.Base(link) != f.name && !slices.Contains(f.links, path.Join(unitDir, path.Base(link))) {
			continue
		}
		if strings.HasPrefix(link, unitDir) {
			persistent = append(persistent, link)
		} else {
			runtime = append(runtime, link)
		}
	}
	return persistent, runtime
}

func (m *machine) surveyEnablement() (faults []fault, err error) {
	links, err := m.enablingLinks()
	if err != nil {
		return nil, fmt.Errorf("checking which units are enabled: %w", err)
	}
	m.missingUnits = nil
	for _, unit := range m.config.explicitUnits() {
		file, err := m.loadUnit(unit)
		if err != nil {
			return nil, fmt.Errorf("checking unit %s: %w", unit.Name, err)
		}
		persistent, runtime := file.enabledBy(links)
		f := fault{Drift: Drift{Path: unit.path(), Unit: unit.Name, Kind: KindEnablement}}
		switch {
		case !*unit.Enabled && len(persistent)+len(runtime) > 0:
			f.Detail, f.Degrades = "should be disabled and is enabled", m.config.checksDisabled(unit, m.options)
			f.tolerated = !f.Degrades
		case !*unit.Enabled:
		case file.path == "":
			m.missingUnits = append(m.missingUnits, unit.Name)
		case file.mask != "":
			f.Detail = "should be enabled and is masked"
		case len(file.links) > 0 && len(persistent) == 0:
			f.Detail = "should be enabled and is not"
		}
		if f.Detail != "" {
			faults = append(faults, f)
		}
	}
	return faults, nil
}

// setEnablement gives a unit its explicit value.
func (w *writer) setEnablement(unit Unit) error {
	if *unit.Enabled {
		return w.enable(unit, map[string]bool{})
	}
	file, err := w.loadUnit(unit)
	if err != nil {
		return err
	}
	links, err := w.enablingLinks()
	if err != nil {
		return err
	}
	for _, link := range slices.Concat(file.enabledBy(links)) {
		if err := w.remove(link); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) enable(unit Unit, seen map[string]bool) error {
	seen[unit.Name] = true
	file, err := w.loadUnit(unit)
	if err != nil || file.path == "" {
		return err
	}
	if file.mask != "" {
		if unit.Enabled == nil { // reached through Also=, which is no reason to unmask
			return nil
		}
		if err := w.remove(file.mask); err != nil {
			return err
		}
	}
	for _, link := range file.links {
		_, info, err := w.lstat(link)
		if err != nil {
			return err
		}
		// Like systemctl, leave an alias whose name something else has taken.
		if info != nil && (info.Mode().Type() == fs.ModeSymlink || path.Dir(link) == unitDir) {
			continue
		}
		if err := w.symlink(link, file.path); err != nil {
			return err
		}
	}
	for _, name := range file.also {
		explicit := slices.ContainsFunc(w.config.Units, func(u Unit) bool { return u.Name == name && u.Enabled != nil })
		if !seen[name] && !explicit {
			if err := w.enable(Unit{Name: name}, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
