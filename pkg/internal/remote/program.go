package remote

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"rhel-upgrade/pkg/internal/problem"
)

var goArch = map[string]string{"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64le", "s390x": "s390x"}

type program struct {
	contents []byte
	sha256   string
}

// programFor finds the binary for a host: the one named, this one, or the release's file beside this one.
func (d *Dialer) programFor(machine, named string) (*program, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if named != "" {
		path = named
	} else if runtime.GOOS != "linux" || runtime.GOARCH != goArch[machine] {
		path = filepath.Join(filepath.Dir(path), "rhel-upgrade-linux-"+goArch[machine])
	}
	load, _ := d.programs.LoadOrStore(path, sync.OnceValues(func() (*program, error) {
		contents, err := os.ReadFile(path)
		if err != nil {
			return nil, problem.New("there is no binary to run on this %s host: %v", machine, err).
				Then("put the release's rhel-upgrade-linux-%s there, name it with --host-binary, or install the RPM of this version on the host", goArch[machine])
		}
		return &program{contents, fmt.Sprintf("%x", sha256.Sum256(contents))}, nil
	}))
	return load.(func() (*program, error))()
}
