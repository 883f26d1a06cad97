package remote

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"rhel-upgrade/pkg/internal/admin/remote/attached"
	"rhel-upgrade/pkg/internal/common/problem"
)

var goArch = map[string]string{"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64le", "s390x": "s390x"}

type program struct {
	// contents are what is sent, and sha256 is of the file that they make.
	contents []byte
	packed   bool
	sha256   string
}

// readProgram takes the small program that a file has attached. A file from a plain go build has none, and is sent whole.
func readProgram(path string) (p *program, err error) {
	p = &program{}
	var file io.Reader
	if p.contents, err = attached.Packed(path); p.contents != nil && err == nil {
		file, err = gzip.NewReader(bytes.NewReader(p.contents))
		p.packed = true
	} else if err == nil {
		p.contents, err = os.ReadFile(path)
		file = bytes.NewReader(p.contents)
	}
	hash := sha256.New()
	if err == nil {
		_, err = io.Copy(hash, file)
	}
	p.sha256 = fmt.Sprintf("%x", hash.Sum(nil))
	return p, err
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
		found, err := readProgram(path)
		if err != nil {
			return nil, problem.New("there is no binary to run on this %s host: %v", machine, err).
				Then("put the release's rhel-upgrade-linux-%s there, name it with --host-binary, or install the RPM of this version on the host", goArch[machine])
		}
		return found, nil
	}))
	return load.(func() (*program, error))()
}
