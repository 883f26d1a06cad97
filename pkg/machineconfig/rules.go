package machineconfig

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
)

// The first 4.Y whose daemon has each rule.
const (
	inflatesFrom         = 10
	unmasksFrom          = 10
	acceptsMasksFrom     = 13
	checksEnablementFrom = 18
)

// skippedFrom has the paths that MCD stops validating, because it keeps them
// current from another source than the config.
var skippedFrom = map[string]int{
	"/etc/kubernetes/kubelet-ca.crt":                                             13,
	"/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem": 14,
	"/etc/mco/internal-registry-pull-secret.json":                                16,
}

func (o Options) since(minor int) bool { return o.Minor == 0 || o.Minor >= minor }

// shape is what a path has to be.
type shape int

const (
	exactFile     shape = iota
	emptyOrAbsent       // a spec 3 drop-in without contents
	anyFile             // a skipped path: written if absent, never overwritten
	maskLink
	noMaskLink
)

// want is one path, and what a config asks of it under one release's rules.
type want struct {
	File
	// unit is set for a unit file or a drop-in.
	unit  string
	shape shape
	// unchecked is set if MCD writes the path so but does not validate it.
	unchecked bool
	// hopeless says why nothing on disk can satisfy MCD.
	hopeless string
}

// wants lists paths in the order that MCD writes them, each once.
func (c *Config) wants(o Options) []want {
	var all []want
	for _, file := range c.Files {
		all = append(all, c.wantFile(file, o))
	}
	for _, unit := range c.Units {
		all = append(all, c.wantUnit(unit, o)...)
	}

	var wants []want
	index := map[string]int{}
	for _, w := range all {
		i, seen := index[w.Path]
		switch {
		case !seen:
			index[w.Path] = len(wants)
			wants = append(wants, w)
		case !w.unchecked:
			earlier := wants[i]
			same := (earlier.shape == maskLink) == (w.shape == maskLink) && earlier.Mode == w.Mode && bytes.Equal(earlier.Contents, w.Contents)
			if !earlier.unchecked && (!same || earlier.hopeless != "") {
				w.hopeless = "the config has two different entries for it, and the daemon checks both"
			}
			wants[i] = w
		}
	}
	return wants
}

func (c *Config) wantFile(file File, o Options) want {
	w := want{File: file}
	w.Path = path.Clean(file.Path)
	if file.gzipped != nil && !o.since(inflatesFrom) {
		w.Contents = file.gzipped
	}
	if from, skipped := skippedFrom[file.Path]; skipped && !c.spec2 && o.since(from) {
		w.shape, w.unchecked = anyFile, true
	} else if file.Mode&^fs.ModePerm != 0 {
		w.hopeless = fmt.Sprintf("mode %04o has a setuid, setgid or sticky bit, which the daemon can neither write nor match", uint32(file.Mode))
	}
	w.Mode = file.Mode.Perm()
	return w
}

func (c *Config) wantUnit(unit Unit, o Options) (wants []want) {
	for _, dropin := range unit.Dropins {
		w := want{File: File{Path: unit.dropinPath(dropin), Mode: defaultMode, Contents: dropin.Contents}, unit: unit.Name}
		if len(dropin.Contents) == 0 && !c.spec2 {
			w.shape = emptyOrAbsent
		}
		wants = append(wants, w)
	}
	w := want{File: File{Path: unit.path(), Mode: defaultMode}, unit: unit.Name, unchecked: len(unit.Contents) == 0}
	switch {
	case unit.masked():
		w.shape = maskLink
		if !w.unchecked && !o.since(acceptsMasksFrom) {
			w.hopeless = "up to 4.12 the daemon wants a masked unit to be a link to /dev/null and to have its contents too"
		}
	case len(unit.Contents) > 0:
		w.Contents = unit.Contents
	case unit.Mask != nil && o.since(unmasksFrom):
		w.shape = noMaskLink
	default:
		return wants
	}
	return append(wants, w)
}

// checksDisabled reports whether MCD fails on this unit being enabled against the config.
func (c *Config) checksDisabled(unit Unit, o Options) bool {
	return !c.spec2 && len(unit.Contents) > 0 && !unit.masked() && o.since(checksEnablementFrom)
}
