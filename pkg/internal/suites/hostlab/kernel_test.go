//go:build lab

package hostlab

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func uname(build int) string { return fmt.Sprintf("5.0-%d.x86_64", build) }

func kernel(build int) rpm {
	p := pkg(fmt.Sprintf("kernel 5.0-%d K%[1]d", build))
	p.provides = []string{"installonlypkg(kernel)", "kernel-uname-r = " + uname(build)}
	p.files = []string{"/boot/vmlinuz-" + uname(build), "/boot/initramfs-" + uname(build) + ".img"}
	p.post = "echo /boot/vmlinuz-" + uname(build) + " >/boot/default"
	return p
}

// part is in no erratum, and the kernel does not require it.
func part(name string, build int) rpm {
	return rpm{
		name: name, version: fmt.Sprint("5.0-", build), provides: []string{"installonlypkg(kernel-module)"},
		requires: []string{"kernel-uname-r = " + uname(build)}, files: []string{"/usr/lib/modules/" + uname(build) + "/" + name + ".ko.xz"},
	}
}

// driver has the kernel's version in its name, as NVIDIA's have.
func driver(build int) rpm {
	return rpm{
		name: fmt.Sprint("kmod-gpu-550-5.0-", build), version: "550-1",
		requires: []string{"kernel-uname-r = " + uname(build)}, files: []string{"/usr/lib/modules/" + uname(build) + "/extra/gpu.ko"},
	}
}

// hostWithKernels runs the last of some, and at each boot seems to run its default.
func hostWithKernels(t *testing.T, builds ...int) *host {
	h := newHost(t)
	h.sh("rpm -e --nodeps kernel; mkdir -p /boot; ln -s /bin/true /usr/bin/lsinitrd")
	for _, build := range builds {
		h.give(kernel(build))
	}
	h.write("/usr/sbin/grubby", `#!/bin/sh
case $1 in --default-kernel) cat /boot/default;; --set-default) echo "$2" >/boot/default;; *) exit 1;; esac
`)
	h.write("/etc/systemd/system/uname.service", `[Unit]
DefaultDependencies=no
Before=sysinit.target
[Service]
Type=oneshot
ExecStart=/bin/sh -ec 'cut -d- -f2- /boot/default >/run/uname; mount --bind /run/uname /proc/sys/kernel/osrelease'
[Install]
WantedBy=sysinit.target
`)
	h.sh("systemctl -q enable --now uname")
	return h
}

const running = "cat /proc/sys/kernel/osrelease"

func TestANewKernelBringsItsPartsAndAnOldOneTakesItsDriver(t *testing.T) {
	h := hostWithKernels(t, 1, 2, 3)
	installed := []rpm{driver(1), driver(3), part("kernel-modules-extra", 1), part("kernel-modules-extra", 3), part("kernel-devel", 3)}
	h.give(installed...)
	newKernel := kernel(4)
	newKernel.recommends = []string{driver(4).name}
	h.offer(slices.Concat(installed, []rpm{kernel(1), kernel(2), kernel(3), newKernel, driver(4), part("kernel-modules-extra", 4), part("kernel-devel", 4)})...)
	before := h.packages()

	h.run(security()).succeeds()
	h.has("kernel", "kernel-5.0-2 kernel-5.0-3 kernel-5.0-4")
	h.has("'kernel-*'", "kernel-devel-5.0-3 kernel-devel-5.0-4 kernel-modules-extra-5.0-3 kernel-modules-extra-5.0-4")
	h.has("'kmod-*'", "kmod-gpu-550-5.0-3-550-1 kmod-gpu-550-5.0-4-550-1")
	h.is(running, uname(4))

	h.run(back()).succeeds().neverSays("updated since")
	h.is(listPackages+" | LC_ALL=C sort", strings.Join(before, " "))
	h.is(running, uname(3))
	if changes := fmt.Sprint(h.lastEntry().Changes); !strings.Contains(changes, "erase kernel.x86_64 5.0-4") || !strings.Contains(changes, "install kernel-modules-extra") {
		t.Errorf("the history has %s", changes)
	}
}

func TestAKernelWithoutItsDriverIsRefused(t *testing.T) {
	h := hostWithKernels(t, 1)
	h.give(driver(1), pkg("alpha 1-1"))
	h.offer(kernel(2), pkg("alpha 1-2 A2"))
	h.run(security()).fails().says(driver(1).name, `--exclude 'kernel\*'`, "--without-driver "+driver(1).name)

	keeping := security()
	keeping.Packages.Exclude = []string{"kernel*"}
	h.run(keeping).succeeds()
	h.has("kernel alpha", "alpha-1-2 kernel-5.0-1")

	without := security()
	without.Packages.WithoutDrivers = []string{"kmod-other"}
	h.run(without).fails()
	without.Packages.WithoutDrivers = []string{driver(1).name}
	h.run(without).succeeds()
	h.is(running, uname(2))
	if waived := h.lastEntry().Waived; !slices.Contains(waived, "--without-driver "+driver(1).name) {
		t.Errorf("the history has the waivers %q", waived)
	}
}

func TestADriverThatFollowsTheKernelsSymbolsNeedsThemAll(t *testing.T) {
	withSymbol := func(build int, checksum string) rpm {
		p := kernel(build)
		p.provides = append(p.provides, "kernel(printk) = "+checksum)
		return p
	}
	h := hostWithKernels(t, 1)
	tracking := driver(1)
	tracking.requires = []string{"kernel(printk) = 0x1"}
	h.give(withSymbol(2, "0x1"), tracking)
	h.reboot()
	h.offer(withSymbol(3, "0x1"))
	h.stage(security()).succeeds()
	h.offer(withSymbol(4, "0x2"))
	h.stage(security()).fails().says(tracking.name)
}

func TestADriverInstalledAfterArmingKeepsTheOldKernel(t *testing.T) {
	h := hostWithKernels(t, 1)
	h.give(pkg("alpha 1-1"))
	h.offer(kernel(2), pkg("alpha 1-2 A2"))
	h.arm(security()).succeeds()
	h.give(driver(1))
	h.reboot()
	h.has("kernel alpha", "alpha-1-2 kernel-5.0-1")
	if warnings := strings.Join(h.lastEntry().Warnings, "\n"); !strings.Contains(warnings, driver(1).name) {
		t.Errorf("the history says %q", warnings)
	}
}

func TestTheRunningKernelIsNotRetiredByAnOldDecision(t *testing.T) {
	h := hostWithKernels(t, 1, 2, 3)
	h.offer(kernel(4))
	h.stage(security()).succeeds()
	h.sh("grubby --set-default /boot/vmlinuz-" + uname(1))
	h.reboot()
	h.run(security()).succeeds()
	h.sh("rpm -q kernel-5.0-1 kernel-5.0-4")
}

func TestOtherVersionsOfADriverOutliveFinishingAndRollingBack(t *testing.T) {
	h := newHost(t)
	h.give(sideBySide("kmod-hba", "1-1"), sideBySide("kmod-hba", "1-2"), pkg("flaky 1-1"))
	h.offer(sideBySide("kmod-hba", "1-3"), pkg("flaky 1-1"), pkg("flaky 1-2"))
	h.failAt("flaky")
	h.run(allUpdates()).fails()
	h.sh("rm " + stepHook)
	h.run(allUpdates()).succeeds()
	h.has("kmod-hba flaky", "flaky-1-2 kmod-hba-1-1 kmod-hba-1-2 kmod-hba-1-3")
	h.run(back()).succeeds()
	h.has("kmod-hba flaky", "flaky-1-1 kmod-hba-1-1 kmod-hba-1-2")
}

func TestARollbackLeavesTheBootLoader(t *testing.T) {
	h := newHost(t)
	shim := func(version string) rpm {
		return rpm{name: "shim-x64", version: version, requires: []string{"mokutil >= " + version}}
	}
	h.give(shim("1-1"), pkg("mokutil 1-1"), pkg("grub2-common 1-1"), pkg("alpha 1-1"))
	h.offer(shim("1-1"), shim("1-2"), pkg("mokutil 1-1"), pkg("mokutil 1-2"), pkg("grub2-common 1-1"), pkg("grub2-common 1-2 G2"), pkg("alpha 1-1"), pkg("alpha 1-2 A2"))
	h.run(allUpdates()).succeeds()
	o := h.run(back()).succeeds().says("boot loader stays .*grub2-common, mokutil, shim-x64")
	h.has("shim-x64 mokutil grub2-common alpha", "alpha-1-1 grub2-common-1-2 mokutil-1-2 shim-x64-1-2")
	if open := ids(o.plan.Errata.Open); open != "A2" {
		t.Errorf("the rollback opens %s", open)
	}
}

func TestTheRoomInBootCountsKdumpAndTheRetiredKernel(t *testing.T) {
	h := hostWithKernels(t, 2, 3)
	h.offer(kernel(4))
	h.sh(`cp -a /boot /root/boot; mount -t tmpfs -o size=64M tmpfs /boot; cp -a /root/boot/. /boot; cd /boot
		fallocate -l 10M initramfs-` + uname(3) + `.img; fallocate -l 10M initramfs-` + uname(3) + `kdump.img; fallocate -l 26M filler`)
	h.plan(security()).fails().says("/boot has 18 MiB free, and 25 MiB is needed")

	h.give(kernel(1))
	h.sh("cd /boot; grubby --set-default /boot/vmlinuz-" + uname(3) + "; fallocate -l 10M initramfs-" + uname(1) + ".img; mv filler initramfs-" + uname(1) + "kdump.img")
	h.plan(security()).succeeds()
}

func TestRollingBackAnInterruptedInstallFinishesTheBootLoader(t *testing.T) {
	h := newHost(t)
	h.give(program("grub2-common", "1-1"), pkg("alpha 1-1"))
	h.offer(program("grub2-common", "1-2"), pkg("alpha 1-1"), pkg("alpha 1-2"))
	h.write(stepHook, "#!/bin/sh\n[ \"$1 $2\" = 'post grub2-common' ] || exit 0; rm $0; : >/opt/grub2-common/program; pkill -KILL -x dnf\n")
	h.run(allUpdates()).fails()
	h.run(back()).succeeds().says("boot loader does not go back")
	h.has("grub2-common alpha", "alpha-1-1 grub2-common-1-2")
	h.sh("rpm --verify grub2-common")
}

func TestARollbackDoesWithoutARetiredKernelThatHasNoRoom(t *testing.T) {
	h := hostWithKernels(t, 1, 2, 3)
	h.give(driver(1))
	h.offer(kernel(1), driver(1), kernel(4))
	h.run(security()).succeeds()
	h.sh("cp -a /boot /root/boot; mount -t tmpfs -o size=16M tmpfs /boot; cp -a /root/boot/. /boot; fallocate -l 10M /boot/initramfs-" + uname(4) + ".img")
	if changes := h.stopAfterStaging(back()).succeeds().says("no room").plan.Changes; fmt.Sprint(changes) != "[erase kernel.x86_64 5.0-4]" {
		t.Error(changes)
	}
}
