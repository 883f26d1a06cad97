// Package hosttest lays out a host's files for tests.
package hosttest

import (
	"os"
	"path/filepath"
	"testing"
)

// Tree writes files under a new root, and returns that. They are executable, so that some can stand in for programs.
func Tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o755) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return root
}
