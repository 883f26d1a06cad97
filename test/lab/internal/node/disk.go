package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"rhel-upgrade/test/lab/internal/guest/daemon"
	"rhel-upgrade/test/lab/internal/guest/ondisk"
	"rhel-upgrade/test/lab/internal/pki"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// Image is what a machine's disk starts with.
type Image struct {
	Layers     []string // top first
	Config     *ondisk.MachineConfig
	Hosts      string
	HostKey    pki.SSHKey
	AdminKey   string
	Kubeconfig string
	Kubelet    pki.Pair
	ClusterCA  string
	RegistryCA string
	PauseImage string
}

// Install mounts the machine's disk, for as long as the lab lasts, and fills it.
func (m *Machine) Install(image Image) error {
	return run.Steps(
		func() error { return m.mountDisk(image.Layers) },
		func() error { return m.identity(image).Write(m.Root()) },
		func() error { return m.addCloudUser(image.AdminKey) },
		func() error {
			disk := Unbooted(m.Root())
			// As the config server leaves a new node: the daemon's first start writes the annotations and currentconfig.
			name := image.Config.Metadata.Name
			first, err := json.Marshal(daemon.Annotations{daemon.CurrentConfig: name, daemon.DesiredConfig: name, daemon.State: daemon.Done})
			return errors.Join(err, disk.Write(image.Config.Spec.Config), disk.WriteFile(daemon.FirstAnnotationsPath, first, 0o644))
		},
	)
}

// Wipe switches the machine off and removes its disk, if it has one.
func (m *Machine) Wipe() error {
	m.PowerOff()
	if err := unix.Unmount(m.Root(), unix.MNT_DETACH); err != nil && !errors.Is(err, unix.ENOENT) {
		return err
	}
	return os.RemoveAll(filepath.Dir(m.Root()))
}

func (m *Machine) mountDisk(layers []string) error {
	dir := filepath.Dir(m.Root())
	if err := (run.Tree{"root/": {}, "upper/": {}, "work/": {}}).Write(dir); err != nil {
		return err
	}
	// volatile: a power cut here loses no writes anyway, so syncing would only cost time.
	// redirect_dir: rpm renames its database's directory when it rebuilds that.
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work,volatile,redirect_dir=on", strings.Join(layers, ":"), dir)
	if err := unix.Mount("overlay", m.Root(), "overlay", 0, options); err != nil {
		return fmt.Errorf("mounting an overlay in %s (it needs Linux 5.10 and a file system such as ext4 or XFS; set LAB_DIR): %w", dir, err)
	}
	// These hold overlays of their own, which cannot stand on one.
	for _, name := range []string{"containerd", "containers", "kubelet"} {
		source, target := filepath.Join(dir, name), filepath.Join(m.Root(), "var/lib", name)
		if err := errors.Join(os.Mkdir(source, 0o755), os.MkdirAll(target, 0o755), unix.Mount(source, target, "", unix.MS_BIND, "")); err != nil {
			return err
		}
	}
	return nil
}

func (m *Machine) identity(image Image) run.Tree {
	return run.Tree{
		"/etc/hostname":                     {Text: m.Name + "\n"},
		"/etc/hosts":                        {Text: image.Hosts},
		"/etc/machine-id":                   {Text: strings.ReplaceAll(uuid.NewString(), "-", "") + "\n"},
		"/etc/ssh/ssh_host_ed25519_key":     {Text: image.HostKey.Private, Mode: 0o600},
		"/etc/ssh/ssh_host_ed25519_key.pub": {Text: image.HostKey.Public},
		"/root/.ssh/authorized_keys":        {Text: image.AdminKey},

		"/etc/kubernetes/kubelet-ca.crt": {Text: image.ClusterCA},
		"/etc/kubernetes/kubelet.pem":    {Text: image.Kubelet.Cert + image.Kubelet.Key, Mode: 0o600},
		"/etc/kubernetes/kubelet-env":    {Text: "KUBELET_NODE_IP=" + site.NodeIP(m.Name) + "\n"},
		"/etc/kubernetes/kubeconfig":     {Text: image.Kubeconfig, Mode: 0o600},
		"/var/lib/kubelet/kubeconfig":    {Text: image.Kubeconfig, Mode: 0o600},

		"/etc/containerd/config.toml":                              {Text: fmt.Sprintf(containerdConfig, image.PauseImage, site.RegistryHost, site.RegistryUser, site.RegistryPassword), Mode: 0o600},
		"/etc/containerd/certs.d/" + site.RegistryHost + "/ca.crt": {Text: image.RegistryCA},
		"/etc/cni/net.d/10-lab.conflist":                           {Text: fmt.Sprintf(cniConfig, site.NodeNumber(m.Name))},
	}
}

func (m *Machine) addCloudUser(key string) error {
	const id = 1000
	for path, entry := range map[string]string{
		"/etc/passwd": fmt.Sprintf("cloud-user:x:%d:%[1]d::/home/cloud-user:/bin/bash\n", id),
		"/etc/group":  fmt.Sprintf("cloud-user:x:%d:\n", id),
		"/etc/shadow": "cloud-user:*:20000:0:99999:7:::\n",
	} {
		old, err := os.ReadFile(m.Root() + path)
		if err := errors.Join(err, os.WriteFile(m.Root()+path, append(old, entry...), 0)); err != nil {
			return err
		}
	}
	home := m.Root() + "/home/cloud-user"
	err := run.Tree{".ssh/authorized_keys": {Text: key}}.Write(home)
	for _, path := range []string{"", "/.ssh", "/.ssh/authorized_keys"} {
		err = errors.Join(err, os.Chown(home+path, id, id))
	}
	return err
}

// Unbooted is a disk on which no systemd runs yet.
func Unbooted(root string) ondisk.Disk { return ondisk.Disk{Root: root, System: offline{root}} }

// offline answers for a disk that has never booted.
type offline struct{ root string }

func (o offline) Systemctl(args ...string) (string, error) {
	if args[0] != "enable" {
		return "", nil // the layers already agree with the presets
	}
	return "", run.Program("chroot", append([]string{o.root, "systemctl", "--root=/"}, args...)...)
}

func (offline) Packaged(path string) bool { return filepath.Dir(path) == "/etc/containers" }

const containerdConfig = `version = 2
disabled_plugins = ["io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper", "io.containerd.snapshotter.v1.zfs", "io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
restrict_oom_score_adj = true
disable_apparmor = true
cni.bin_dir = "/usr/lib/cni"
registry.config_path = "/etc/containerd/certs.d"

[plugins."io.containerd.grpc.v1.cri".registry.configs.%q.auth]
username = %q
password = %q
`

const cniConfig = `{"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "bridge", "bridge": "cni0",
  "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam", "subnet": "10.128.%d.0/24"}}]}
`
