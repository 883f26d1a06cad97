package cache

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"rhel-upgrade/test/lab/internal/guest/ondisk"
	"rhel-upgrade/test/lab/internal/node"
	"rhel-upgrade/test/lab/internal/pki"
	"rhel-upgrade/test/lab/internal/render"
	"rhel-upgrade/test/lab/internal/rpms"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

var vmTools = map[string]string{
	"createrepo_c": "createrepo-c", "depmod": "kmod", "gpg": "gnupg", "gpg-agent": "gpg-agent", "ip": "iproute2", "mke2fs": "e2fsprogs", "mmdebstrap": "mmdebstrap",
	"qemu-img": "qemu-utils", "qemu-system-x86_64": "qemu-system-x86", "rpmbuild": "rpm", "sfdisk": "fdisk", "ssh": "openssh-client",
}

// PrepareVM builds a guest's disks if they are missing. By the release of its RPMs, each directory has a disk, and root's key.
func PrepareVM(progress io.Writer) (map[string]string, error) {
	if err := CheckMachine(); err != nil {
		return nil, err
	}
	s, unlock, err := open(progress, vmTools)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unlock() }()

	var base, repos, kernel string
	var group errgroup.Group
	group.Go(func() (err error) {
		base, err = s.debianBase("debian-vm", "--include=udev,kmod,dracut-core,grub-pc-bin,grub-common,e2fsprogs,xfsprogs,inotify-tools,fapolicyd,"+
			"selinux-policy-default,selinux-utils,policycoreutils,policycoreutils-python-utils")
		return err
	})
	group.Go(func() error {
		catalog, catalogErr := s.catalog()
		kernels, err := s.kernels()
		if err = errors.Join(catalogErr, err); err == nil {
			kernel, err = withRealKernels(catalog, kernels)
		}
		if err == nil {
			repos, err = s.repos(catalog)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	config, err := render.Standalone(site.New)
	if err != nil {
		return nil, err
	}
	disks := map[string]string{}
	for version, repo := range map[string]string{site.Old.Version: site.Repo417, site.New.Version: site.Repo418} {
		d := vmDisk{Base: base, Repos: repos, Repo: repo, Kernel: kernel, Config: config, Files: vmFiles()}
		if disks[version], err = s.part("disk", []any{d, finishRoot, packDisk}, d.build); err != nil {
			return nil, err
		}
	}
	return disks, nil
}

func vmFiles() run.Tree {
	const units = "/etc/systemd/system/"
	files := run.Tree{
		"/etc/fstab":          {Text: "/dev/vda2 / ext4 noauto_da_alloc 0 0\n/dev/vda1 /boot ext4 noauto_da_alloc 0 0\n"},
		"/etc/hostname":       {Text: "guest\n"},
		"/etc/machine-id":     {Text: strings.Repeat("1ab0", 8) + "\n"},
		"/etc/selinux/config": {Text: "SELINUX=enforcing\nSELINUXTYPE=default\n"},
		"/etc/crictl.yaml":    {Text: "runtime-endpoint: unix:///run/crio/cri.sock\ntimeout: 120\n"},

		"/etc/containerd/config.toml":           {Text: "version = 2\n"},
		"/var/lib/containerd/preloaded":         {},
		"/etc/systemd/system.conf.d/slow.conf":  {Text: "[Manager]\nDefaultTimeoutStartSec=10min\nDefaultDeviceTimeoutSec=10min\n"},
		units + "sshd.service":                  {Link: "/lib/systemd/system/ssh.service"},
		units + "network.target.wants/":         {},
		units + "ssh.service.wants/lab.service": {Link: units + "lab.service"},
		units + "lab.service": {Text: "[Unit]\nWants=network.target\nAfter=network-pre.target\nBefore=network.target\n[Service]\nType=oneshot\nRemainAfterExit=yes\n" +
			"ExecStart=/usr/bin/ip address add 10.0.2.15/24 dev eth0\nExecStart=/usr/bin/ip link set eth0 up\n"},
		"/etc/modules-load.d/lab.conf": {Text: "virtio_net\n"},
	}
	maps.Copy(files, bootFiles)
	for path, file := range hostFiles() {
		for _, shared := range []string{"/etc/lab/", "/var/log/", "/etc/rpm/", "/etc/dnf/", "/etc/systemd/system-preset/", units + "multi-user.target.wants/crio"} {
			if strings.HasPrefix(path, shared) {
				files[path] = file
			}
		}
	}
	for _, unit := range strings.Fields("containerd.service systemd-binfmt.service proc-sys-fs-binfmt_misc.automount getty.target timers.target e2scrub_reap.service podman.service podman.socket podman-auto-update.service podman-restart.service user@.service user-runtime-dir@.service") {
		files[units+unit] = run.File{Link: os.DevNull}
	}
	for _, id := range vmRepos {
		files["/etc/yum.repos.d/"+id+".repo"] = run.File{Text: fmt.Sprintf("[%[1]s]\nname=%[1]s\nbaseurl=file:///srv/%[1]s\nenabled=%[2]t\ngpgcheck=1\n", id, rpms.Repos[id])}
	}
	return files
}

var vmRepos = []string{site.RepoBase, site.Repo418, site.RepoPatch}

// vmDisk is what a guest's disk is made from.
type vmDisk struct {
	Base, Repos, Repo, Kernel string
	Config                    []byte
	Files                     run.Tree
}

func (d vmDisk) build(dir string) error {
	root, key := filepath.Join(dir, "root"), pki.NewSSHKey()
	defer os.RemoveAll(root)
	config, err := ondisk.Parse(d.Config)
	if err != nil {
		return err
	}
	disk := node.Unbooted(root)
	script := func(text string, args ...string) error {
		cmd := exec.Command("unshare", append([]string{"--mount", "sh", "-ec", text, "sh"}, args...)...)
		cmd.Dir = dir
		return run.Cmd(cmd)
	}
	return run.Steps(
		func() error { return run.Program("cp", "-a", d.Base, root) },
		func() error { return d.Files.Write(root) },
		func() error {
			return run.Tree{"key": {Text: key.Private, Mode: 0o600}, "root/root/.ssh/authorized_keys": {Text: key.Public}}.Write(dir)
		},
		func() error { return rpms.Install(root, d.Repos, d.Repo) },
		func() error {
			return script(`from=$1; shift; for id; do cp -r "$from/$id" root/srv; done`, append([]string{d.Repos}, vmRepos...)...)
		},
		func() error { return disk.Write(config.Spec.Config) },
		func() error { return disk.WriteFile("/etc/machine-config-daemon/currentconfig", d.Config, 0o644) },
		func() error { return script(finishRoot, d.Kernel, d.Repo) },
		func() error { return script(packDisk) },
	)
}

// The older release has its ipsec database as openshift-ansible leaves it, but for the chcon. The newer has been through an upgrade.
const finishRoot = `mount -t proc proc root/proc; mount --rbind /dev root/dev
rm -f root/etc/dnf/aliases.d/zypper.conf root/etc/cni/net.d/* root/etc/systemd/system/*.wants/fapolicyd.service root/.autorelabel
sed -i 's|/initrd\.img-\${kernel}|/initramfs-${kernel}.img|; s|/initrd\.img-\$kernel|/initramfs-$kernel.img|' root/usr/bin/dracut # RHEL's name
chroot root ` + kernelInstall + ` add "$1"; test -s "root/boot/initramfs-$1.img"
chroot root grub-mkimage --format i386-pc --output /boot/grub/core.img --prefix '(hd0,msdos1)/grub' biosdisk part_msdos ext2 xfs normal linux loadenv test serial terminal
mkdir -p root/var/lib/ipsec/nss; touch root/var/lib/ipsec/nss/cert9.db
if [ "$2" = ` + site.Repo417 + ` ]; then rule=/var/lib/ipsec/nss; else rule='/var/lib/ipsec/nss(/.*)?'; fi
chroot root semanage fcontext --noreload --add --type ipsec_key_file_t "$rule"
# Without these, no service could run dracut or be fapolicyd.
echo '(typepermissive kmod_t) (allow initrc_t file_type (dir (watch_mount watch_with_perm)))' >root/lab.cil
chroot root semodule --noreload --install /lab.cil; rm root/lab.cil
chroot root systemd-hwdb update; chroot root journalctl --update-catalog; chroot root ldconfig; touch root/etc/.updated root/var/.updated
chroot root setfiles -F -e /proc -e /dev /etc/selinux/default/contexts/files/file_contexts /`

const packDisk = `truncate --size 6G disk; printf '1M,320M,L,*\n,,L\n' | sfdisk --quiet disk
dd if=root/usr/lib/grub/i386-pc/boot.img of=disk bs=440 count=1 conv=notrunc; dd if=root/boot/grub/core.img of=disk seek=1 conv=notrunc
mke2fs -q -t ext4 -m 0 -E offset=$((1 << 20)),lazy_itable_init=0 -d root/boot disk 320M; rm -r root/boot/*
mke2fs -q -t ext4 -E offset=$((321 << 20)),lazy_itable_init=0 -d root disk 5800M`
