package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/test/lab/internal/rpms"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// Each module costs time under emulation, whenever rpm or dracut reads it.
var kernelModules = strings.Fields("virtio_pci virtio_blk virtio_net ext4 xfs crc32c overlay autofs4")

var kernelPackage = regexp.MustCompile(`linux-image-(6\.1\.0-\d+-cloud-amd64) `)

// kernels unpacks Debian's two newest kernels, each to a directory named for its release.
func (s store) kernels() (string, error) {
	return s.part("kernels", kernelModules, func(dir string) error {
		offered, err := exec.Command("apt-cache", "search", "--names-only", "linux-image-6.1.0").Output()
		var releases []string
		for _, match := range kernelPackage.FindAllStringSubmatch(string(offered), -1) {
			releases = append(releases, match[1])
		}
		slices.Sort(releases)
		if len(releases) < 2 {
			return errors.Join(errors.New("apt offers fewer than two of Debian 12's kernels; add its security source, and run apt-get update"), err)
		}
		for _, release := range releases[len(releases)-2:] {
			cmd := exec.Command("sh", append([]string{"-ec", unpackKernel, release}, kernelModules...)...)
			cmd.Dir = dir
			if err := run.Cmd(cmd); err != nil {
				return err
			}
		}
		return nil
	})
}

const unpackKernel = `apt-get download "linux-image-$0"; dpkg-deb --extract ./*.deb whole; depmod --basedir whole "$0"
modules=$(modprobe --dirname "$PWD/whole" --set-version "$0" --all --show-depends "$@" | sed -n 's|^insmod .*/whole/||p')
mkdir "$0"; (cd whole; cp --parents $modules lib/modules/*/modules.builtin* lib/modules/*/modules.order "../$0")
cp whole/boot/vmlinuz-* "$0/lib/modules/$0/vmlinuz"; depmod --basedir "$0" "$0"; rm -r whole ./*.deb`

// withRealKernels puts those in place of a catalog's empty kernels, and returns the release of the older.
func withRealKernels(catalog []rpms.Package, dir string) (older string, _ error) {
	releases, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	for i := range catalog {
		p := &catalog[i]
		if p.Name != "kernel" {
			continue
		}
		release := releases[map[string]int{site.RepoBase: 0, site.RepoPatch: 1}[p.Repo]].Name()
		parts := strings.Split(release, "-")
		p.Version, p.Release, p.Programs, p.Ghosts = parts[0], parts[1], map[string]string{}, []string{"/boot/vmlinuz-" + release}
		if p.Repo == site.RepoPatch {
			p.Erratum = rpms.Erratum{ID: site.KernelErratum, Severity: "Critical", CVE: "CVE-2031-3001"}
		}
		p.Scriptlets = fmt.Sprintf("%%posttrans\n%s add %s\n\n%%preun\n%[1]s remove %[2]s\n", kernelInstall, release)
		err = errors.Join(err, fs.WalkDir(os.DirFS(filepath.Join(dir, release)), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				p.Programs["/usr/"+name] = filepath.Join(dir, release, name)
			}
			return err
		}))
	}
	return releases[0].Name(), err
}

const kernelInstall = "/usr/sbin/lab-kernel-install"

// bootFiles stand in for RHEL's tools around GRUB, which Debian lacks. An entry's ID is its kernel's release.
var bootFiles = run.Tree{
	// In RHEL 8's order: the new kernel is the default before it has an initramfs.
	kernelInstall: run.Script(`set -e
if [ "$1" = remove ]; then exec rm -f "/boot/vmlinuz-$2" "/boot/initramfs-$2.img" "/boot/loader/entries/$2.conf"; fi
cp "/usr/lib/modules/$2/vmlinuz" "/boot/vmlinuz-$2"
printf 'title %s\nlinux /vmlinuz-%s\ninitrd /initramfs-%s.img\n' "$2" "$2" "$2" >"/boot/loader/entries/$2.conf"
grub2-editenv - set "saved_entry=$2"
dracut --force --kver "$2"`),
	"/usr/sbin/grubby": run.Script(`case $1 in
--default-kernel) grub2-editenv - list | sed -n 's|^saved_entry=|/boot/vmlinuz-|p';;
--set-default) test -e "$2" && grub2-editenv - set "saved_entry=${2#*vmlinuz-}";;
--info) test -e "$2" && printf 'kernel="%s"\ntitle="%s"\nid="%s"\n' "$2" "Linux" "${2#*vmlinuz-}";;
*) exit 1;;
esac`),
	"/usr/bin/grub2-editenv": {Link: "grub-editenv"},
	"/boot/loader/entries/":  {},
	"/boot/grub/grub.cfg": {Text: `serial; terminal_input serial; terminal_output serial
load_env
set chosen=$saved_entry
if [ -n "$next_entry" ]; then set chosen=$next_entry; set next_entry=; save_env next_entry; fi
if [ -n "$prev_saved_entry" ]; then set saved_entry=$prev_saved_entry; set prev_saved_entry=; save_env saved_entry prev_saved_entry; fi
linux /vmlinuz-$chosen root=/dev/vda2 rootflags=noauto_da_alloc console=ttyS0 security=selinux net.ifnames=0 mitigations=off loglevel=4 panic=-1
initrd /initramfs-$chosen.img
boot
`},
	"/etc/dracut.conf.d/lab.conf": {Text: `dracutmodules="base rootfs-block kernel-modules udev-rules"
drivers="virtio_pci virtio_blk"; filesystems=ext4
hostonly=no; early_microcode=no; do_strip=no; do_hardlink=no; compress="gzip -1"
`},
}
