package machineconfig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// lookUpPackages fills in Package, with one call of rpm, and reports whether it could.
func (m *machine) lookUpPackages(ctx context.Context, drift []Drift) bool {
	if len(drift) == 0 {
		return true
	}
	var names []string
	for _, d := range drift {
		names = append(names, d.Path)
	}
	owners, err := m.owners(ctx, names)
	if err != nil {
		m.warn("cannot tell which packages own the files: %v", err)
		return false
	}
	for i := range drift {
		drift[i].Package = owners[drift[i].Path]
	}
	return true
}

func (t *tree) owners(ctx context.Context, names []string) (map[string]string, error) {
	// Every file of each owner is listed, as rpm's answers do not say which question they belong to.
	args := []string{"--query", "--file", "--nosignature", "--nodigest", "--queryformat", `[%{=NAME}\t%{FILENAMES}\n]`}
	if !t.live() {
		database, err := t.copyRPMDatabase()
		defer os.RemoveAll(database)
		if err != nil || database == "" {
			return nil, err
		}
		args = append(args, "--dbpath", database)
	}
	var stderr bytes.Buffer
	rpm := exec.CommandContext(ctx, "rpm", append(args, names...)...)
	rpm.Env, rpm.Stderr = append(os.Environ(), "LC_ALL=C"), &stderr
	output, err := rpm.Output()
	// rpm's exit status counts the paths that have no owner.
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || !exit.Exited()) {
		return nil, err
	}
	for line := range strings.Lines(stderr.String()) {
		if strings.HasPrefix(line, "error: ") && !strings.HasPrefix(line, "error: file ") {
			return nil, fmt.Errorf("rpm: %s", strings.TrimSpace(line))
		}
	}
	owners := map[string]string{}
	for line := range strings.Lines(string(output)) {
		if owner, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"); ok {
			owners[name] = owner
		}
	}
	return owners, nil
}

// copyRPMDatabase gives "" if the tree has none. rpm gets a copy because even a
// query writes lock and index files.
func (t *tree) copyRPMDatabase() (string, error) {
	for _, dir := range []string{"/var/lib/rpm", "/usr/lib/sysimage/rpm"} {
		entries, err := t.list(dir)
		if err != nil {
			return "", err
		}
		if len(entries) == 0 {
			continue
		}
		database, err := os.MkdirTemp("", "rhel-upgrade-rpmdb-")
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), "__db.") { // the locks of the machine that the tree came from
				continue
			}
			contents, err := t.read(path.Join(dir, entry.Name()))
			if err == nil {
				err = os.WriteFile(filepath.Join(database, entry.Name()), contents, 0o600)
			}
			if err != nil {
				return database, err
			}
		}
		return database, nil
	}
	return "", nil
}
