package journal

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/snapshot"
)

// Evidence keeps the cluster's state and a host's logs as they are at the moment of failure.
type Evidence interface {
	Save(node string, cluster *gate.Snapshot, logs map[string]string) (where string, err error)
}

// EvidenceDir keeps them in a new directory under itself.
type EvidenceDir string

// Save implements Evidence.
func (parent EvidenceDir) Save(node string, cluster *gate.Snapshot, logs map[string]string) (string, error) {
	dir := filepath.Join(string(parent), node+"-"+time.Now().UTC().Format("20060102T150405Z"))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	err := snapshot.Save(filepath.Join(dir, "snapshot.json"), cluster)
	for name, text := range logs {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, filepath.Base(name)), []byte(text), 0o600))
	}
	return dir, err
}
