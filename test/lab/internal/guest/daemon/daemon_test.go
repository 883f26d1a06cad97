package daemon

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rhel-upgrade/test/lab/internal/guest/ondisk"
)

func TestFailureStates(t *testing.T) {
	var plain, fips, linked ondisk.MachineConfig
	fips.Spec.FIPS = true
	linked.Spec.Config.Storage.Links = []any{"/etc/link"}
	if err := reconcilable(&plain, &plain, false); err != nil {
		t.Error(err)
	}
	for _, to := range []*ondisk.MachineConfig{&fips, &linked} {
		if err := reconcilable(&plain, to, false); err == nil || failure(err)[State] != Unreconcilable {
			t.Errorf("%+v: %v", to.Spec, err)
		}
	}
	if got := failure(errors.New(strings.Repeat("x", 3000))); got[State] != Degraded || len(got[Reason]) != 2000 {
		t.Errorf("state %s with a reason of %d bytes", got[State], len(got[Reason]))
	}
}

func TestMonitorSeesARenameOverAManagedFileOnly(t *testing.T) {
	managed := filepath.Join(t.TempDir(), "storage.conf")
	touched := make(chan struct{}, 10)
	m, err := watch([]string{managed, "/no/such/directory/file"}, func() { touched <- struct{}{} })
	if err != nil {
		t.Fatal(err)
	}
	defer m.stop()
	if err := os.WriteFile(managed+".rpmnew", []byte("x"), 0o644); err != nil {
		t.Fatal(err)
	}
	select {
	case <-touched:
		t.Fatal("a neighbouring file was noticed")
	case <-time.After(100 * time.Millisecond):
	}
	if err := os.Rename(managed+".rpmnew", managed); err != nil {
		t.Fatal(err)
	}
	select {
	case <-touched:
	case <-time.After(10 * time.Second):
		t.Fatal("the rename was not noticed")
	}
}
