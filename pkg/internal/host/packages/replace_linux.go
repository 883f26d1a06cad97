package packages

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
)

// withFileReplaced calls run on a thread with a mount namespace of its own, in which path has other contents.
func withFileReplaced(path, contents string, run func() error) error {
	copied, err := os.MkdirTemp("/run", "rhel-upgrade-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(copied)
	// The whole directory, so that dnf's own writes to it are discarded too.
	if err := os.CopyFS(copied, os.DirFS(filepath.Dir(path))); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(copied, filepath.Base(path)), []byte(contents), 0o644); err != nil {
		return err
	}
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with its namespace
		err := unix.Unshare(unix.CLONE_NEWNS)
		if err == nil {
			err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
		}
		if err == nil {
			err = unix.Mount(copied, filepath.Dir(path), "", unix.MS_BIND, "")
		}
		if err != nil {
			result <- fmt.Errorf("make a private view of %s: %w", path, err)
			return
		}
		result <- run()
	}()
	return <-result
}
