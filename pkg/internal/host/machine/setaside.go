package machine

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/edits"
	"rhel-upgrade/pkg/internal/host/store"
)

// keepEdits copies the config files that the admin has edited, before rpm first gets to them.
func (m *Machine) keepEdits(ctx context.Context) (err error) {
	if m.resumed && !m.set.Began.IsZero() {
		return nil
	}
	coming, dir := m.set.Files.Paths().Of(m.move.Added()), m.Store.EditsDir()
	if m.run.Rollback { // an earlier release made no copies, and this is the last moment at which rpm's are there
		saved, savedErr := edits.KeepSaved(ctx, coming, m.set.StagedAt, dir)
		m.set.PutBack, err = edits.Join(m.set.PutBack, saved), savedErr
	}
	if m.resumed { // a half-written file would pass for an edit
		m.set.Began = m.set.StagedAt
		_ = m.saveSet() // nothing may stand in the way of finishing
		return nil
	}
	m.set.Began = store.Now()
	if err == nil {
		m.set.Edits, err = edits.Keep(ctx, m.move.Removed(), coming, dir)
	}
	if err != nil {
		return fmt.Errorf("keep a copy of the edited config files: %w", err)
	}
	return m.saveSet()
}

// seeToEdits comes once the packages are in.
func (m *Machine) seeToEdits(ctx context.Context) error {
	// A package that is held, or has been erased, keeps its files as they are.
	touched := m.move.Touched()
	if m.resumed {
		touched = touched.With(m.set.Move.Erased())
	}
	ofTouched := func(list []edits.Edit) []edits.Edit {
		return slices.DeleteFunc(slices.Clone(list), func(edit edits.Edit) bool { return len(touched.Named(edit.Package)) == 0 })
	}
	if m.resumed {
		if err := edits.Rescue(ctx, ofTouched(m.set.Edits)); err != nil {
			m.warn("an edited config file may be lost: " + err.Error())
		}
	}
	m.nameSetAside(ctx)
	restored, err := edits.PutBack(ctx, ofTouched(m.set.PutBack), m.move.Added())
	if len(restored) == 0 {
		return err
	}
	managed := m.managedPaths()
	for _, path := range restored {
		if !slices.Contains(managed, path) {
			m.warn("your " + path + " is back as it was before the upgrade")
		}
	}
	return err
}

// managedPaths are those that the machine config has, and so puts right.
func (m *Machine) managedPaths() []string {
	config, err := m.ExpectedConfig(m.set.FallbackConfig)
	if err != nil {
		return nil
	}
	return config.Paths()
}

// setAsideTexts take the file's own path, and then that of the one beside it.
var setAsideTexts = map[string]string{
	edits.Saved:    "rpm has moved your edited %s to %s; carry over what you still need",
	edits.Original: "rpm has moved your %s to %s, as a package now has that file; carry over what you still need",
	edits.New:      "your edited %s stays, and rpm has put the package's own in %s; see whether you need anything of that",
}

// nameSetAside tells of the files that rpm has left beside config files.
func (m *Machine) nameSetAside(ctx context.Context) {
	found, err := edits.SetAside(ctx, m.set.Edits, m.t.Installed.Named(m.move.Touched().Names()...), cmp.Or(m.set.Began, m.set.StagedAt))
	if err != nil {
		m.warn("it cannot be told which config files rpm has moved aside: " + err.Error())
	}
	m.entry.SetAside = found
	if len(found) == 0 {
		return
	}
	managed := m.managedPaths()
	for _, file := range found {
		suffix := filepath.Ext(file)
		path, text := strings.TrimSuffix(file, suffix), setAsideTexts[suffix]
		if slices.Contains(managed, path) {
			text = "%s is as the machine config has it; rpm has left %s beside it"
		}
		m.outcome.Warnings = append(m.outcome.Warnings, fmt.Sprintf(text, path, file)) // the history has the files themselves
	}
}
