package host

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/edits"
)

// keepEdits copies the config files that the admin has edited, before rpm first gets to them.
func (in *installer) keepEdits(ctx context.Context, resumed bool) (err error) {
	if resumed && !in.set.Began.IsZero() {
		return nil
	}
	coming, dir := in.set.Files.Paths().Of(in.move.Added()), in.store.EditsDir()
	if in.run.Rollback { // an earlier release made no copies, and this is the last moment at which rpm's are there
		saved, savedErr := edits.KeepSaved(ctx, coming, in.set.StagedAt, dir)
		in.set.PutBack, err = edits.Join(in.set.PutBack, saved), savedErr
	}
	if resumed { // a half-written file would pass for an edit
		in.set.Began = in.set.StagedAt
		_ = in.saveSet() // nothing may stand in the way of finishing
		return nil
	}
	if in.set.Began = now(); err == nil {
		in.set.Edits, err = edits.Keep(ctx, in.move.Removed(), coming, dir)
	}
	if err != nil {
		return fmt.Errorf("keep a copy of the edited config files: %w", err)
	}
	return in.saveSet()
}

// seeToEdits comes once the packages are in.
func (in *installer) seeToEdits(ctx context.Context, resumed bool) error {
	// A package that is held, or has been erased, keeps its files as they are.
	touched := in.move.Touched()
	if resumed {
		touched = touched.With(in.set.Move.Erased())
	}
	ofTouched := func(list []edits.Edit) []edits.Edit {
		return slices.DeleteFunc(slices.Clone(list), func(edit edits.Edit) bool { return len(touched.Named(edit.Package)) == 0 })
	}
	if resumed {
		if err := edits.Rescue(ctx, ofTouched(in.set.Edits)); err != nil {
			in.warn("an edited config file may be lost: " + err.Error())
		}
	}
	in.nameSetAside(ctx)
	restored, err := edits.PutBack(ctx, ofTouched(in.set.PutBack), in.move.Added())
	if len(restored) == 0 {
		return err
	}
	managed := in.managedPaths()
	for _, path := range restored {
		if !slices.Contains(managed, path) {
			in.warn("your " + path + " is back as it was before the upgrade")
		}
	}
	return err
}

// managedPaths are those that the machine config has, and so puts right.
func (in *installer) managedPaths() []string {
	config, err := in.expectedConfig(in.set.FallbackConfig)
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
func (in *installer) nameSetAside(ctx context.Context) {
	found, err := edits.SetAside(ctx, in.set.Edits, in.t.Installed.Named(in.move.Touched().Names()...), cmp.Or(in.set.Began, in.set.StagedAt))
	if err != nil {
		in.warn("it cannot be told which config files rpm has moved aside: " + err.Error())
	}
	in.entry.SetAside = found
	if len(found) == 0 {
		return
	}
	managed := in.managedPaths()
	for _, file := range found {
		suffix := filepath.Ext(file)
		path, text := strings.TrimSuffix(file, suffix), setAsideTexts[suffix]
		if slices.Contains(managed, path) {
			text = "%s is as the machine config has it; rpm has left %s beside it"
		}
		in.run.Warnings = union(in.run.Warnings, []string{fmt.Sprintf(text, path, file)})
	}
}
