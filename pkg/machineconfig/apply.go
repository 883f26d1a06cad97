package machineconfig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Apply makes the machine match the config and returns what it mended, even
// with an error. It writes only what differs, atomically and synced, and ends
// by checking its work. It deletes no stale files, leaves CurrentConfigPath
// alone, and neither reloads systemd nor needs it to be running.
func Apply(ctx context.Context, config *Config, options Options) (Result, error) {
	m, err := newMachine(config, options)
	if err != nil {
		return Result{}, err
	}
	w := &writer{machine: m}
	faults, err := m.surveyPaths(ctx)
	if err != nil {
		return m.result, err
	}
	// One path that cannot be written is no reason to leave the others wrong.
	err = errors.Join(w.mendPaths(ctx, faults), w.mendEnablement())
	w.relabel(ctx)
	if err == nil {
		err = w.confirm(ctx)
	}
	return m.result, err
}

func (w *writer) mendPaths(ctx context.Context, faults []fault) error {
	faults = slices.DeleteFunc(faults, func(f fault) bool { return f.Kind == KindUnsatisfiable })
	drift := make([]Drift, len(faults))
	for i, f := range faults {
		drift[i] = f.Drift
	}
	ownersKnown := w.lookUpPackages(ctx, drift)

	var errs []error
	for i, f := range faults {
		if err := ctx.Err(); err != nil {
			return err
		}
		// In doubt, keep the original: MCD deletes a file that is marked as having none.
		if err := w.mendPath(f.want, drift[i].Package != "" || !ownersKnown); err != nil {
			errs = append(errs, fmt.Errorf("restoring %s: %w", f.Path, err))
			continue
		}
		w.result.Drift = append(w.result.Drift, drift[i])
	}
	return errors.Join(errs...)
}

func (w *writer) mendPath(wanted want, packaged bool) error {
	switch wanted.shape {
	case maskLink:
		return w.symlink(wanted.Path, devNull)
	case emptyOrAbsent, noMaskLink:
		return w.remove(wanted.Path)
	}
	if wanted.unit == "" {
		if err := w.recordOriginal(wanted.Path, packaged); err != nil {
			return err
		}
	}
	return w.write(wanted.File)
}

func (w *writer) mendEnablement() error {
	faults, err := w.surveyEnablement()
	if err != nil {
		return err
	}
	var errs []error
	for _, unit := range w.config.explicitUnits() {
		i := slices.IndexFunc(faults, func(f fault) bool { return f.Unit == unit.Name })
		// A restored unit can have other [Install] targets than the one it replaced.
		rewritten := slices.ContainsFunc(w.result.Drift, func(d Drift) bool { return d.Unit == unit.Name })
		if i < 0 && !rewritten {
			continue
		}
		if err := w.setEnablement(unit); err != nil {
			errs = append(errs, fmt.Errorf("setting the enablement of %s: %w", unit.Name, err))
		} else if i >= 0 {
			w.result.Drift = append(w.result.Drift, faults[i].Drift)
		}
	}
	return errors.Join(errs...)
}

func (w *writer) confirm(ctx context.Context) error {
	faults, err := w.survey(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, f := range faults {
		errs = append(errs, fmt.Errorf("%s cannot be made to match the config: %s", f.Path, f.Detail))
	}
	return errors.Join(append(errs, w.reportMissingUnits())...)
}

// relabel only warns: without it a file has its directory's label, as when MCD writes it.
func (w *writer) relabel(ctx context.Context) {
	if !w.live() || len(w.written) == 0 {
		return
	}
	if _, err := os.Stat("/sys/fs/selinux/enforce"); err != nil {
		return
	}
	if output, err := exec.CommandContext(ctx, "restorecon", append([]string{"-i"}, w.written...)...).CombinedOutput(); err != nil {
		w.warn("SELinux labels were not restored: restorecon: %v: %s", err, strings.TrimSpace(string(output)))
	}
}
