package cache

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"rhel-upgrade/test/lab/internal/rpms"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// debianBase is the bottom layer of every node: the real programs behind the RPMs' names.
func (s store) debianBase(name string, more ...string) (string, error) {
	options := []string{"--mode=root", "--variant=minbase", "--dpkgopt=force-unsafe-io",
		"--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/man/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
		"--include=systemd,systemd-sysv,dbus,libpam-systemd,openssh-server,sudo,python3,iproute2,ca-certificates,procps,curl," +
			"dnf,dnf-plugins-core,rpm,python3-dnf,python3-rpm,podman,containerd,runc,crun,containernetworking-plugins,iptables,gnupg"}
	options = slices.Concat(options, more, []string{"bookworm"})
	return s.part(name, options, func(dir string) error {
		listed, err := exec.Command("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Release: bookworm", "Component: main").Output()
		mirror, _, _ := strings.Cut(string(listed), "\n")
		if mirror == "" {
			return errors.Join(errors.New("apt has no source for Debian 12 (bookworm), from which the nodes are built; add one"), err)
		}
		// In a mount namespace of its own, so that an interrupted run leaves no mounts here.
		return run.Program("unshare", append(append([]string{"--mount", "mmdebstrap"}, options...), dir, mirror)...)
	})
}

// debianOnly are the files of the base that a RHEL host would not have.
var debianOnly = []string{
	"/etc/debian_version", "/etc/cni/net.d/87-podman-bridge.conflist", "/etc/containers/libpod.conf",
	"/etc/dnf/aliases.d/zypper.conf", "/etc/update-motd.d", "/etc/motd",
	"/etc/ssh/ssh_host_rsa_key", "/etc/ssh/ssh_host_rsa_key.pub", "/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ecdsa_key.pub",
}

// idlePlugins are dnf's plugins that only add a command which nothing here runs. Each start of dnf would import them.
var idlePlugins = strings.Fields("builddep changelog copr debug groups_manager leaves local modulesync repoclosure repodiff repograph repomanage reposync")

// masked are the units that would touch the real machine, or only cost time.
var masked = strings.Fields(`containerd.service systemd-binfmt.service systemd-sysctl.service systemd-modules-load.service
	systemd-pstore.service systemd-random-seed.service systemd-timesyncd.service systemd-firstboot.service systemd-repart.service
	systemd-remount-fs.service systemd-sysusers.service kmod-static-nodes.service proc-sys-fs-binfmt_misc.automount
	proc-sys-fs-binfmt_misc.mount sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount
	sys-fs-fuse-connections.mount dev-hugepages.mount systemd-journald-audit.socket getty.target console-getty.service
	timers.target e2scrub_reap.service podman.service podman.socket podman-auto-update.service podman-restart.service
	user@.service user-runtime-dir@.service systemd-update-utmp.service systemd-update-utmp-runlevel.service dev-mqueue.mount`)

// idleGenerators would run at each boot and each reload of systemd, and find nothing to do.
var idleGenerators = strings.Fields("cryptsetup debug getty gpt-auto hibernate-resume integritysetup rc-local run system-update sysv veritysetup")

// hostLayer makes the base a RHEL worker with the RPMs of one release.
func (s store) hostLayer(repos, repo string) (string, error) {
	key, err := os.ReadFile(filepath.Join(repos, rpms.KeyFile))
	if err != nil {
		return "", err
	}
	files := hostFiles()
	files[rpms.KeyPath] = run.File{Text: string(key)}
	hidden := slices.Clone(debianOnly)
	for _, plugin := range idlePlugins {
		hidden = append(hidden, "/usr/lib/python3/dist-packages/dnf-plugins/"+plugin+".py")
	}
	return s.part("host", []any{repos, repo, files, hidden}, func(dir string) error {
		if err := errors.Join(files.Write(dir), rpms.Install(dir, repos, repo)); err != nil {
			return err
		}
		for _, path := range hidden {
			// overlayfs takes the device 0:0 to mean "deleted".
			if err := errors.Join(os.MkdirAll(filepath.Dir(dir+path), 0o755), run.Program("mknod", dir+path, "c", "0", "0")); err != nil {
				return err
			}
		}
		return nil
	})
}

func hostFiles() run.Tree {
	const units = "/etc/systemd/system/"
	files := run.Tree{
		"/etc/lab/": {}, "/etc/selinux/": {}, "/etc/kubernetes/manifests/": {}, "/var/log/journal/": {},

		"/etc/rpm/macros.lab":              {Text: "%_dbpath /var/lib/rpm\n"},
		"/etc/dnf/dnf.conf":                {Text: "[main]\ngpgcheck=1\ninstallonly_limit=3\nclean_requirements_on_remove=True\nbest=True\nskip_if_unavailable=False\n"},
		"/etc/dnf/plugins/local.conf":      {Text: "[main]\nenabled=false\n[createrepo]\nenabled=false\n"},
		"/usr/bin/yum":                     {Link: "dnf"},
		"/usr/libexec/platform-python":     {Link: "../bin/python3"},
		"/etc/pki/tls/certs/ca-bundle.crt": {Link: "../../../ssl/certs/ca-certificates.crt"},
		"/usr/bin/update-ca-trust":         run.Script("cat /usr/share/ca-certificates/mozilla/*.crt /etc/pki/ca-trust/source/anchors/* >/etc/ssl/certs/ca-certificates.crt"),
		"/usr/sbin/semanage":               run.Script("exit 0"),
		"/usr/sbin/restorecon":             run.Script("exit 0"),
		"/usr/bin/chcon":                   run.Script("exit 0"),

		"/etc/resolv.conf":                {},
		"/etc/crictl.yaml":                {Text: "runtime-endpoint: unix:///run/crio/cri.sock\n"},
		"/etc/sudoers.d/cloud-user":       {Text: "cloud-user ALL=(ALL) NOPASSWD: ALL\n", Mode: 0o440},
		"/etc/ssh/sshd_config.d/lab.conf": {Text: "HostKey /etc/ssh/ssh_host_ed25519_key\n"},

		"/etc/systemd/journald.conf.d/lab.conf": {Text: "[Journal]\nReadKMsg=no\nAudit=\n"},
		"/etc/systemd/system.conf.d/lab.conf":   {Text: "[Manager]\nDefaultTimeoutStopSec=20s\n"},
		// As on RHEL, a unit is off unless a preset or the config says otherwise.
		"/etc/systemd/system-preset/00-lab.preset": {Text: "enable crio.service\ndisable *\n"},

		// A node shuts down in a fifth of a second, too soon for sshd to deliver the exit status of a reboot.
		units + "lab-slow-stop.service": {Text: "[Unit]\nAfter=ssh.service dbus.service systemd-logind.service systemd-user-sessions.service\n\n" +
			"[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStop=/bin/sh -c 'test -e " + site.FastStopFile + " || sleep 1'\n"},
		units + "session-.scope.d/lab.conf":                     {Text: "[Unit]\nBefore=lab-slow-stop.service\n"},
		units + "multi-user.target.wants/lab-slow-stop.service": {Link: units + "lab-slow-stop.service"},
		units + "multi-user.target.wants/crio.service":          {Link: "/lib/systemd/system/crio.service"},
	}
	for _, unit := range masked {
		files[units+unit] = run.File{Link: os.DevNull}
	}
	for _, generator := range idleGenerators {
		files["/etc/systemd/system-generators/systemd-"+generator+"-generator"] = run.File{Link: os.DevNull}
	}
	for _, unit := range []string{"crio", "kubelet"} {
		files["/usr/lib/systemd/system/"+unit+".service.d/lab.conf"] = run.File{Text: "[Service]\nEnvironment=" + strings.Join(site.ThriftyGo, " ") + "\n"}
	}
	for id, enabled := range rpms.Repos {
		files["/etc/yum.repos.d/"+id+".repo"] = run.File{Text: fmt.Sprintf(
			"[%[1]s]\nname=%[1]s\nbaseurl=http://%s/%[1]s\nenabled=%[3]d\ngpgcheck=1\ngpgkey=file://%s\nproxy=http://%s\nproxy_username=%s\nproxy_password=%s\n",
			id, site.RepoHost, map[bool]int{true: 1}[enabled], rpms.KeyPath, site.ProxyAddress, site.ProxyUser, site.ProxyPassword)}
	}
	return files
}
