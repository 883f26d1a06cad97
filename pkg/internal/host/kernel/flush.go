package kernel

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// From Linux's headers; x/sys lacks the ioctls.
const (
	freeze, thaw = 0xc0045877, 0xc0045878
	xfs, ext4    = 0x58465342, 0xef53
)

// flush puts /boot where GRUB sees it after a power cut. A sync reaches only the journal, which GRUB does not read, and a freeze empties that.
// The root file system is never frozen, as all of the host would wait for it.
func (b Boot) flush() {
	unix.Sync()
	dir, err := os.Open(filepath.Join(b.Root, "/boot"))
	if err != nil {
		return
	}
	defer dir.Close()
	var boot, root unix.Stat_t
	var system unix.Statfs_t
	fd := int(dir.Fd())
	if unix.Fstat(fd, &boot) != nil || unix.Stat(filepath.Join(b.Root, "/"), &root) != nil || unix.Fstatfs(fd, &system) != nil {
		return
	}
	if boot.Dev != root.Dev && (system.Type == xfs || system.Type == ext4) && unix.IoctlSetInt(fd, freeze, 0) == nil {
		_ = unix.IoctlSetInt(fd, thaw, 0) // refused only if somebody else has thawed it
	}
}
