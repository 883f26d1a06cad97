package keeper

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"

	"rhel-upgrade/test/lab/internal/node"
	"rhel-upgrade/test/lab/internal/site"
)

// Enter replaces this process with a command in the lab's namespaces, in the same working directory.
// It stays in this PID namespace, so that its signals, terminal and exit status need no passing on.
func Enter(dir site.Dir, argv []string) error {
	info, err := runningLab(dir)
	if err != nil {
		return err
	}
	workDir, err := os.Getwd()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	// A thread that shares its root with others may not change mount namespace.
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return err
	}
	for _, kind := range []string{"net", "uts", "mnt"} {
		namespace, err := os.Open(info.Proc("ns/" + kind))
		if err != nil {
			return err
		}
		if err := errors.Join(unix.Setns(int(namespace.Fd()), 0), namespace.Close()); err != nil {
			return fmt.Errorf("entering the lab: %w", err)
		}
	}
	if err := os.Chdir(workDir); err != nil {
		return err
	}
	return become(argv, os.Environ())
}

// EnterNode replaces this process with a command that runs as root on a node.
func EnterNode(dir site.Dir, name string, argv []string) error {
	if _, err := runningLab(dir); err != nil {
		return err
	}
	argv, err := node.Nsenter(dir, name, argv)
	if err != nil {
		return err
	}
	return become(argv, node.RootEnv())
}

// runningLab checks that the keeper lives; otherwise the process IDs on file could be anyone's.
func runningLab(dir site.Dir) (site.Info, error) {
	info, err := dir.Info()
	if err != nil {
		return info, err
	}
	s, running, err := inspect(dir)
	if err != nil {
		return info, err
	}
	defer s.file.Close()
	if !running {
		return info, fmt.Errorf("the lab in %s has died; run `lab up` again", dir)
	}
	return info, nil
}

func become(argv, env []string) error {
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return err
	}
	return unix.Exec(path, argv, env)
}
