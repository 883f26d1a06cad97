package machineconfig

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	systemdunit "github.com/coreos/go-systemd/v22/unit"
)

// Enablement is read and written here, as systemd.unit(5) defines it, and not
// through systemctl: that may be absent beside a tree, can follow a link out of
// one, and answers differently from one systemd version to the next.

const runtimeUnitDir = "/run/systemd/system"

// unitSearchPath has /run last, because what is there does not outlive a reboot.
var unitSearchPath = []string{
	unitDir, "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system",
	runtimeUnitDir, "/run/systemd/generator", "/run/systemd/generator.late",
}

// unitFile is a unit as "systemctl enable" sees it.
type unitFile struct {
	// name is the unit's own, if it was asked for by an alias.
	name string
	// path is empty if the unit is not installed.
	path string
	// mask is the link that masks it, if any.
	mask string
	// links are what enabling it creates: none for a static unit.
	links []string
	also  []string
}

// loadUnit takes the config's word for a unit that has contents there.
func (m *machine) loadUnit(unit Unit) (unitFile, error) {
	file, text := unitFile{name: unit.Name, path: unit.path()}, unit.Contents
	if len(text) == 0 {
		var err error
		if file, text, err = m.findUnit(unit.Name); err != nil || file.path == "" {
			return file, err
		}
	}
	dropins, err := m.readDropins(file.name)
	if err != nil {
		return file, err
	}
	file.readInstall(append([][]byte{text}, dropins...))
	return file, nil
}

func (t *tree) findUnit(name string) (file unitFile, text []byte, err error) {
	file.name = name
	for _, candidate := range withTemplate(name) {
		for _, dir := range unitSearchPath {
			at := path.Join(dir, candidate)
			target, err := t.follow(at)
			if err != nil {
				return file, nil, err
			}
			if target == devNull && dir == unitDir {
				file.mask = at
			}
			if text, err = t.read(at); err != nil {
				return file, nil, err
			} else if text == nil {
				continue
			}
			file.path = at
			if base := path.Base(target); base != candidate && path.Ext(base) == path.Ext(name) && !strings.Contains(name, "@") {
				file.name, file.path = base, target
			}
			return file, text, nil
		}
	}
	return file, nil, nil
}

// readDropins gives them in the order they apply. Of two with one name, the earlier directory wins.
func (t *tree) readDropins(unit string) (texts [][]byte, err error) {
	found := map[string]string{}
	for _, name := range withTemplate(unit) {
		for _, dir := range unitSearchPath {
			entries, err := t.list(path.Join(dir, name+".d"))
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if path.Ext(entry.Name()) == ".conf" && found[entry.Name()] == "" {
					found[entry.Name()] = path.Join(dir, name+".d", entry.Name())
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		text, err := t.read(found[name])
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func (f *unitFile) readInstall(texts [][]byte) {
	install := map[string][]string{}
	for _, text := range texts {
		// Only [Install] is parsed, as the parser gives up on lines elsewhere that systemd accepts.
		start := bytes.Index(append([]byte("\n"), text...), []byte("\n[Install]"))
		if start < 0 {
			continue
		}
		options, _ := systemdunit.DeserializeOptions(bytes.NewReader(text[start:])) // like systemd, use the lines that parse
		for _, option := range options {
			words := strings.Fields(strings.ReplaceAll(option.Value, "\\\n", " "))
			switch {
			case option.Section != "Install":
			case len(words) == 0:
				delete(install, option.Name)
			default:
				install[option.Name] = append(install[option.Name], words...)
			}
		}
	}

	prefix, instance, suffix := splitUnitName(f.name)
	if defaults := install["DefaultInstance"]; strings.Contains(f.name, "@.") && len(defaults) > 0 {
		instance = defaults[len(defaults)-1]
		f.name = prefix + "@" + instance + suffix
	}
	specifiers := strings.NewReplacer("%n", f.name, "%N", strings.TrimSuffix(f.name, suffix), "%p", prefix, "%i", instance, "%%", "%")
	names := func(key string) (names []string) {
		for _, word := range install[key] {
			if name := specifiers.Replace(word); plainName(name) {
				names = append(names, name)
			}
		}
		return names
	}
	for _, kind := range [][2]string{{"WantedBy", ".wants"}, {"RequiredBy", ".requires"}, {"UpheldBy", ".upholds"}} {
		for _, target := range names(kind[0]) {
			f.links = append(f.links, path.Join(unitDir, target+kind[1], f.name))
		}
	}
	for _, alias := range names("Alias") {
		alias = strings.Replace(alias, "@.", "@"+instance+".", 1)
		if alias != f.name && plainName(alias) {
			f.links = append(f.links, path.Join(unitDir, alias))
		}
	}
	f.also = names("Also")
}

// splitUnitName splits "getty@tty1.service" into "getty", "tty1" and ".service".
func splitUnitName(name string) (prefix, instance, suffix string) {
	suffix = path.Ext(name)
	prefix, instance, _ = strings.Cut(strings.TrimSuffix(name, suffix), "@")
	return prefix, instance, suffix
}

func withTemplate(name string) []string {
	if prefix, instance, suffix := splitUnitName(name); instance != "" {
		return []string{name, prefix + "@" + suffix}
	}
	return []string{name}
}
