package command

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// WithMount calls run on a thread with a mount namespace of its own, in which source covers target.
// The programs that run starts see the same, and nothing else on the host does.
func WithMount(source, target string, run func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with its namespace
		err := unix.Unshare(unix.CLONE_NEWNS)
		if err == nil {
			err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
		}
		if err == nil {
			err = unix.Mount(source, target, "", unix.MS_BIND, "")
		}
		if err != nil {
			result <- fmt.Errorf("make a private view of %s: %w", target, err)
			return
		}
		result <- run()
	}()
	return <-result
}
