//go:build lab

package hostlab

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
)

// family is some packages that have to do with one another, and with no others.
type family struct {
	// installed are the host's at the start, and updates are on offer. next is published later.
	installed, updates, next []rpm
}

func (f family) all() []rpm { return slices.Concat(f.installed, f.updates, f.next) }

func (f family) has(name string) bool {
	return slices.ContainsFunc(f.all(), func(p rpm) bool { return p.name == name })
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// versions are four, in rpm's order.
func (d dice) versions() []string {
	return oneOf(d,
		[]string{"1.0-1", "1.0-2", "1.0-10", "1.1-1"},
		[]string{"9.0-1", "1:2.0-1", "1:2.1-1", "2:1.0-1"},
		[]string{"3:1.0-1.el8", "3:1.0-1.el8_1", "3:1.0-2.el8", "3:1.2-1.el8"},
		[]string{"v1.0-el8", "v1.1-el8", "v1.2~rc1-el8", "v1.2-el8"})
}

// line draws a family whose packages at each of four steps are given.
func (d dice) line(at func(step int, version string) []rpm) (f family) {
	for step, version := range d.versions() {
		builds := at(step, version)
		erratum, severity := fmt.Sprint(d.IntN(1e6)), oneOf(d, "Critical", "Important", "Low", "")
		if step > 0 && !d.oneIn(5) {
			for i := range builds {
				builds[i].erratum, builds[i].severity = erratum, severity
			}
		}
		switch {
		case step == 0:
			f.installed = builds
		case step == 3:
			f.next = builds
		case step == 1 || d.oneIn(2):
			f.updates = append(f.updates, builds...)
		}
	}
	return f
}

func program(name, version string) rpm {
	return rpm{name: name, version: version, files: []string{"/opt/" + name + "/program"}}
}

func library(name, version, arch string) rpm {
	dir := map[string]string{"x86_64": "/usr/lib64/", "i686": "/usr/lib/"}[arch]
	return rpm{name: name, version: version, arch: arch, files: []string{dir + name + ".so"}}
}

func sideBySide(name, version string) rpm {
	return rpm{name: name, version: version, provides: []string{"installonlypkg(kernel-module)"}, files: []string{"/opt/" + name + "/" + version}}
}

var familyKinds = []func(d dice, name string) family{
	drawConfigured, drawConfigured, drawTwoArchitectures, drawSideBySide, drawRenamed, drawWithLibrary, drawWithNewDependency, drawNoarch, drawModule,
}

func drawConfigured(d dice, name string) family {
	return d.line(func(_ int, version string) []rpm {
		p := program(name, version)
		p.config, p.noReplace = "/etc/"+name+".conf", "/etc/"+name+".kept"
		return []rpm{p}
	})
}

func drawTwoArchitectures(d dice, name string) family {
	f := d.line(func(_ int, version string) []rpm {
		return []rpm{library(name, version, "x86_64"), library(name, version, "i686")}
	})
	f.installed = f.installed[:1+d.IntN(2)]
	return f
}

// With three installed, dnf retires the oldest.
func drawSideBySide(d dice, name string) family {
	f := d.line(func(_ int, version string) []rpm { return []rpm{sideBySide(name, version)} })
	for i := range d.IntN(3) {
		f.installed = append(f.installed, sideBySide(name, fmt.Sprint("a-", i)))
	}
	return f
}

func drawRenamed(d dice, name string) family {
	return d.line(func(step int, version string) []rpm {
		if step == 0 {
			old := library(name+"-old", version, "x86_64")
			old.config = "/etc/" + name + ".conf"
			return []rpm{old}
		}
		builds := []rpm{library(name, version, "x86_64"), library(name, version, "i686")}
		for i := range builds {
			builds[i].obsoletes = []string{name + "-old"}
		}
		return builds
	})
}

func drawWithLibrary(d dice, name string) family {
	relation := oneOf(d, " = ", " >= ")
	return d.line(func(_ int, version string) []rpm {
		p := program(name, version)
		p.requires = []string{name + "-libs" + relation + version}
		return []rpm{p, program(name+"-libs", version)}
	})
}

func drawWithNewDependency(d dice, name string) family {
	weak := d.oneIn(2)
	return d.line(func(step int, version string) []rpm {
		p := program(name, version)
		switch {
		case step == 0:
			return []rpm{p}
		case weak:
			p.recommends = []string{name + "-helper"}
		default:
			p.requires = []string{name + "-helper"}
		}
		return []rpm{p, program(name+"-helper", version)}
	})
}

func drawNoarch(d dice, name string) family {
	noarchAtFirst := d.oneIn(2)
	return d.line(func(step int, version string) []rpm {
		p := program(name, version)
		if noarchAtFirst == (step == 0) {
			p.arch = "noarch"
		}
		return []rpm{p}
	})
}

// The other stream, and a build outside the module, are newer than any of the host's own stream.
func drawModule(d dice, name string) family {
	inStream := func(stream, version string) rpm {
		p := program(name, version)
		p.stream = name + ":" + stream
		return p
	}
	f := d.line(func(_ int, version string) []rpm { return []rpm{inStream("a", version)} })
	other := inStream("b", "7:1-1")
	other.erratum, other.severity = fmt.Sprint(d.IntN(1e6)), "Critical"
	f.updates = append(f.updates, other, program(name, "8:1-1"))
	return f
}

func (d dice) families() (all []family) {
	for i := range 3 + d.IntN(4) {
		all = append(all, oneOf(d, familyKinds...)(d, fmt.Sprintf("site%c", 'a'+i)))
	}
	return all
}

// patching draws what the admin asks for, with the options that say the same to dnf.
func (d dice) patching(updates []rpm) (agent.Patching, string) {
	erratum := oneOf(d, updates...).erratum
	switch choice := d.IntN(6); {
	case choice == 0:
		return agent.Patching{Security: true, Severities: []string{"Critical", "Low"}}, "--sec-severity Critical --sec-severity Low"
	case choice == 1 && erratum != "":
		return agent.Patching{Security: true, CVEs: []string{cveOf(erratum)}}, "--cve " + cveOf(erratum)
	case choice < 4:
		return agent.Patching{Security: true}, "--security"
	}
	return agent.Patching{All: true}, ""
}
