package release

import (
	"regexp"
	"slices"
)

var (
	// Beyond those that a boot has to be repeated for: what builds or loads the initramfs, and what mounts the root.
	bootPackage = regexp.MustCompile(`^(kernel|glibc|systemd|dbus|dracut|grub2|grubby|shim|kmod|kpatch|microcode_ctl|linux-firmware|s390utils|` +
		`util-linux|lvm2|device-mapper|cryptsetup|clevis|mdadm|iscsi-initiator-utils|xfsprogs|e2fsprogs|NetworkManager|crypto-policies)(-.+)?$|selinux`)
	bootPath = regexp.MustCompile(`^/boot/|^(/usr)?/lib/(modules|firmware|dracut|grub|kernel)/|^/etc/(fstab|crypttab|ld\.so\.|grub|dracut|rc\.d/)|` +
		`^(/etc|/usr/share)/selinux/|^(/etc|(/usr)?/lib)/(systemd|udev|(modprobe|modules-load|sysctl|tmpfiles|sysusers)\.d)/`)
)

// OfTheNode reports whether a package is on the release's node list, or has a version that says it was built for OpenShift.
func (n Needs) OfTheNode(name, version string) bool {
	return slices.Contains(n.Node, name) || n.VersionPrefix(name) != "" || n.Retires(name) || buildMark.MatchString(version)
}

// PartOfTheBoot reports whether only a reboot would show that a change to the package is harmless.
func PartOfTheBoot(name string) bool { return BootCritical(name) || bootPackage.MatchString(name) }

// ReadAtBoot is the same for a file.
func ReadAtBoot(path string) bool { return bootPath.MatchString(path) }
