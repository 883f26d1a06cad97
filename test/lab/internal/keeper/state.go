package keeper

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"rhel-upgrade/test/lab/internal/node"
	"rhel-upgrade/test/lab/internal/site"
)

// stateFile marks a directory as a lab's. The lab's keeper holds a lock on it.
const stateFile = "lab-keeper.json"

// state is what it takes to remove a lab, even one whose keeper was killed.
type state struct {
	Version int
	PID     int
	Cgroups node.Cgroups

	dir  site.Dir
	file *os.File
}

// claim takes an empty or absent directory for a new lab.
func claim(dir site.Dir) (*state, error) {
	if strings.ContainsAny(string(dir), ",:\n") {
		return nil, fmt.Errorf("overlayfs cannot use %q, which has a comma, colon or line break; set LAB_DIR to another directory", dir)
	}
	if old, running, err := inspect(dir); err == nil {
		if running {
			return nil, errors.Join(fmt.Errorf("a lab is already up in %s; run `lab down`, or set LAB_DIR for a second one", dir), old.file.Close())
		}
		if err := old.remove(); err != nil {
			return nil, err
		}
	}
	if entries, _ := os.ReadDir(string(dir)); len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty, and `lab down` would remove it; set LAB_DIR to another directory", dir)
	}
	sum := sha256.Sum256([]byte(dir))
	cgroups, err := node.ChildCgroups(fmt.Sprintf("rhel-upgrade-lab-%x", sum[:6]))
	if err := errors.Join(err, os.MkdirAll(string(dir), 0o700)); err != nil {
		return nil, err
	}
	s := &state{Version: 1, PID: os.Getpid(), Cgroups: cgroups, dir: dir}
	if s.file, err = os.OpenFile(dir.Path(stateFile), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err != nil {
		return nil, err
	}
	return s, errors.Join(syscall.Flock(int(s.file.Fd()), syscall.LOCK_EX), json.NewEncoder(s.file).Encode(s), os.Mkdir(dir.Path("logs"), 0o755))
}

// inspect opens a lab's state, and locks it unless its keeper is running.
func inspect(dir site.Dir) (s *state, running bool, err error) {
	s = &state{dir: dir}
	if s.file, err = os.Open(dir.Path(stateFile)); err != nil {
		return nil, false, err
	}
	if err := json.NewDecoder(s.file).Decode(s); err != nil || s.PID <= 1 {
		return nil, false, errors.Join(fmt.Errorf("%s is damaged; remove %s by hand", s.file.Name(), dir), err, s.file.Close())
	}
	return s, syscall.Flock(int(s.file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil, nil
}

func (s *state) remove() error {
	defer s.file.Close()
	s.Cgroups.Thaw()
	if err := s.Cgroups.Remove(); err != nil {
		return err
	}
	return os.RemoveAll(string(s.dir))
}

// Down removes the lab in a directory, if there is one.
func Down(dir site.Dir) error {
	s, running, err := inspect(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if running {
		if err := syscall.Kill(s.PID, syscall.SIGTERM); err != nil {
			return err
		}
		if err := syscall.Flock(int(s.file.Fd()), syscall.LOCK_SH); err != nil {
			return err
		}
	}
	return s.remove()
}
