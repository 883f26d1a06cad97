package machineconfig

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Options says where to look, and by which release's rules.
type Options struct {
	// Root is a directory to treat as "/". Nothing outside it is read or
	// written, and its symbolic links resolve as in a chroot. Empty or "/" is
	// this machine.
	Root string
	// Minor is the Y of the running daemon's release, 4.Y. Zero is the newest.
	Minor int
	// BackupDir is where Apply keeps a copy, readable by root alone, of each
	// thing that it replaces. It is a path as seen from inside Root, and is
	// created when first needed. Empty keeps no copies.
	BackupDir string
}

// Result is what Verify found or Apply mended.
type Result struct {
	Drift    []Drift  `json:"drift"`
	Warnings []string `json:"warnings,omitempty"`
}

// Drift is one difference between the machine and the config.
type Drift struct {
	Path string `json:"path"`
	// Unit is set for a unit's file, drop-in or enablement.
	Unit string `json:"unit,omitempty"`
	// Kind is one of the Kind constants.
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
	// Diff is unified, from the config to the disk, with the passwords of URLs
	// hidden. It is empty unless both sides are world-readable text.
	Diff string `json:"diff,omitempty"`
	// Package is the RPM that owns the path.
	Package string `json:"package,omitempty"`
	// Degrades says that MCD itself would fail on this.
	Degrades bool `json:"degrades"`
}

// The kinds of Drift.
const (
	KindMissing       = "missing"
	KindType          = "type" // not a regular file
	KindContent       = "content"
	KindMode          = "mode" // the contents are right
	KindMask          = "mask"
	KindEnablement    = "enablement"
	KindUnsatisfiable = "unsatisfiable" // the config has to change
)

// ErrUnitMissing is wrapped in the error of Verify and Apply when the config
// enables a unit that this machine lacks. The Result is complete all the same.
var ErrUnitMissing = errors.New("the config enables units that are not installed")

// Verify lists everything that MCD would fail on, and each unit that should be
// enabled and is not. Other differences, which Apply would mend and MCD lets
// pass, are warnings. It never writes.
func Verify(ctx context.Context, config *Config, options Options) (Result, error) {
	m, err := newMachine(config, options)
	if err != nil {
		return Result{}, err
	}
	faults, err := m.survey(ctx)
	if err != nil {
		return Result{}, err
	}
	for _, f := range faults {
		switch {
		case !f.tolerated:
			m.result.Drift = append(m.result.Drift, f.Drift)
		case f.want.shape != anyFile:
			m.warn("%s: %s; the machine-config daemon does not check this", f.Path, f.Detail)
		}
	}
	m.lookUpPackages(ctx, m.result.Drift)
	err = m.reportMissingUnits()
	return m.result, err
}

// machine is one config held against one tree.
type machine struct {
	*tree
	config  *Config
	options Options
	result  Result
	// missingUnits are those that the last survey should have found enabled and did not find.
	missingUnits []string
}

// fault is a difference, with what is needed to mend it.
type fault struct {
	Drift
	want want
	// tolerated is set if Verify does not count it as drift.
	tolerated bool
}

func newMachine(config *Config, options Options) (*machine, error) {
	if err := config.checkNames(); err != nil {
		return nil, err
	}
	t, err := openTree(options.Root)
	return &machine{tree: t, config: config, options: options, result: Result{Drift: []Drift{}}}, err
}

func (m *machine) warn(format string, args ...any) {
	m.result.Warnings = append(m.result.Warnings, fmt.Sprintf(format, args...))
}

func (m *machine) survey(ctx context.Context) ([]fault, error) {
	paths, err := m.surveyPaths(ctx)
	if err != nil {
		return nil, err
	}
	units, err := m.surveyEnablement()
	return append(paths, units...), err
}

func (m *machine) surveyPaths(ctx context.Context) (faults []fault, err error) {
	for _, w := range m.config.wants(m.options) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		drift, err := m.compare(w)
		if err != nil {
			return nil, fmt.Errorf("checking %s: %w", w.Path, err)
		}
		if drift.Kind != "" {
			drift.Path, drift.Unit, drift.Degrades = w.Path, w.unit, !w.unchecked
			faults = append(faults, fault{Drift: drift, want: w, tolerated: w.unchecked})
		}
		if w.hopeless != "" {
			faults = append(faults, fault{Drift: Drift{Path: w.Path, Unit: w.unit, Kind: KindUnsatisfiable, Detail: w.hopeless, Degrades: true}, want: w})
		}
	}
	return faults, nil
}

func (m *machine) reportMissingUnits() error {
	if len(m.missingUnits) > 0 && m.live() {
		return fmt.Errorf("%w: %s; install the packages that provide them", ErrUnitMissing, strings.Join(m.missingUnits, ", "))
	}
	for _, name := range m.missingUnits {
		m.warn("%s should be enabled, but the tree does not have it", name)
	}
	return nil
}
