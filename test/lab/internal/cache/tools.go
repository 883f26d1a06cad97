package cache

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"rhel-upgrade/test/lab/internal/guest"
	"rhel-upgrade/test/lab/internal/node"
	"rhel-upgrade/test/lab/internal/run"
)

// CheckMachine says what this machine lacks for a lab.
func CheckMachine() error {
	_, noConda := exec.LookPath("micromamba")
	system, _ := os.ReadFile("/etc/os-release")
	switch {
	case runtime.GOARCH != "amd64":
		return errors.New("the lab runs only on x86-64")
	case !strings.Contains(string(system), "bookworm"):
		return errors.New("the lab runs only on Debian 12, whose packages it installs")
	case noConda != nil:
		return errors.New("the lab needs micromamba on PATH, to fetch Kubernetes and oc from conda-forge")
	case os.Geteuid() != 0:
		return errors.New("the lab needs root, to make namespaces, mounts and cgroups; run it with sudo")
	case run.Program("unshare", "--mount", "--net", "--pid", "--fork", "true") != nil:
		return errors.New("the lab needs to make namespaces, which this machine does not allow; a container has to be privileged")
	}
	return node.CheckCgroups()
}

// debianTools are the programs needed on this machine, with their packages.
var debianTools = map[string]string{
	"ansible-playbook": "ansible-core", "createrepo_c": "createrepo-c", "docker-registry": "docker-registry",
	"etcd": "etcd-server", "gpg": "gnupg", "gpg-agent": "gpg-agent", "ip": "iproute2", "mmdebstrap": "mmdebstrap",
	"nft": "nftables", "openssl": "openssl", "prometheus": "prometheus", "promtool": "prometheus",
	"prometheus-alertmanager": "prometheus-alertmanager",
	"chromium":                "chromium", "nsenter": "util-linux", "rpmbuild": "rpm", "ssh": "openssh-client", "systemctl": "systemd",
}

func (s store) installDebianTools(tools map[string]string) error {
	var missing []string
	for _, program := range slices.Sorted(maps.Keys(tools)) {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, tools[program])
		}
	}
	if len(missing) == 0 {
		return nil
	}
	fmt.Fprintf(s.progress, "lab: installing %s\n", strings.Join(missing, " "))
	// etcd, the registry and the monitoring are for the lab's namespaces: their services must not start here, now or at boot.
	const policy = "/usr/sbin/policy-rc.d"
	if _, err := os.Lstat(policy); err != nil {
		if err := (run.Tree{policy: run.Script("exit 101")}).Write("/"); err != nil {
			return err
		}
		defer os.Remove(policy)
	}
	apt := exec.Command("apt-get", append([]string{"install", "-y", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=300"}, missing...)...)
	apt.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	// An unrelated source may fail to update; the install says whether that matters.
	updateErr := run.Program("apt-get", "update")
	if err := run.Cmd(apt); err != nil {
		return errors.Join(updateErr, err)
	}
	services := map[string]string{
		"etcd-server": "etcd.service", "docker-registry": "docker-registry.service",
		"prometheus": "prometheus.service", "prometheus-alertmanager": "prometheus-alertmanager.service",
	}
	for name, service := range services {
		if slices.Contains(missing, name) {
			_ = run.Program("systemctl", "disable", service) // there may be no systemd
		}
	}
	return nil
}

// conda returns a directory with the named programs from conda-forge.
func (s store) conda(specs []string, programs ...string) (string, error) {
	return s.part(programs[0], []any{specs, programs}, func(dir string) error {
		work := filepath.Join(dir, "work")
		create := []string{"create", "--yes", "--root-prefix", work, "--prefix", work + "/env", "--override-channels", "--channel", "conda-forge"}
		if err := run.Program("micromamba", append(create, specs...)...); err != nil {
			return err
		}
		for _, program := range programs {
			if err := run.Program("install", filepath.Join(work, "env", "bin", program), dir); err != nil {
				return err
			}
		}
		return os.RemoveAll(work)
	})
}

func goCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS=linux", "GOARCH=amd64", "GOBIN="+dir)
	return cmd
}

func (s store) crictl() (string, error) {
	const source = "sigs.k8s.io/cri-tools/cmd/crictl@v1.34.0"
	dir, err := s.part("crictl", source, func(dir string) error { return run.Cmd(goCommand(dir, "install", source)) })
	return filepath.Join(dir, "crictl"), err
}

func (s store) crds() (string, error) {
	const module = "github.com/openshift/api@v0.0.0-20250102185430-d6d8306a24ec"
	wanted := []string{
		"clusteroperators", "proxies", "machineconfigs", "clusterversions-Default", "machineconfigpools-Default",
		"controllerconfigs-Default", "featuregates", "machineconfigurations", "schedulers-Default",
	}
	return s.part("crds", []any{module, wanted}, func(dir string) error {
		out, err := goCommand(dir, "mod", "download", "-json", module).Output()
		var download struct{ Dir string }
		if err := errors.Join(err, json.Unmarshal(out, &download)); err != nil {
			return fmt.Errorf("go mod download: %w\n%s", err, out)
		}
		for _, name := range wanted {
			files, _ := filepath.Glob(download.Dir + "/*/v1/zz_generated.crd-manifests/*_" + name + ".crd.yaml")
			if len(files) != 1 {
				return fmt.Errorf("%s has %d definitions of %s", module, len(files), name)
			}
			if err := run.Program("install", "-m", "0644", files[0], dir); err != nil {
				return err
			}
		}
		return nil
	})
}

// guestProgram builds one of the programs that run inside nodes.
func (s store) guestProgram(name, version string) (string, error) {
	dirs := []string{name}
	if name == "mcd" {
		dirs = append(dirs, "daemon", "ondisk")
	}
	source := run.Tree{"go.mod": {Text: "module " + guest.ImportPath + "\n\ngo 1.26.0\n"}}
	for _, dir := range dirs {
		files, _ := fs.Glob(guest.Source, dir+"/*.go")
		for _, file := range files {
			text, err := guest.Source.ReadFile(file)
			if err != nil {
				return "", err
			}
			if !strings.HasSuffix(file, "_test.go") {
				source[file] = run.File{Text: string(text)}
			}
		}
	}
	dir, err := s.part(name, []any{source, version}, func(dir string) error {
		work := filepath.Join(dir, "source")
		defer os.RemoveAll(work)
		if err := source.Write(work); err != nil {
			return err
		}
		return run.Cmd(goCommand(work, "build", "-buildvcs=false", "-ldflags=-s -w -X main.version="+version, "-o", filepath.Join(dir, name), "./"+name))
	})
	return filepath.Join(dir, name), err
}
