//go:build vm

package vmtest

import (
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

func TestAKernelIsBootedAndRolledBack(t *testing.T) {
	m := startCurrent(t)
	first := m.sh("uname -r")
	m.sh("rm -r /var/lib/ipsec")
	m.upgrade(patch)
	m.is("ls /var/lib/ipsec/nss", "cert9.db")
	m.assertLabelled("/var/lib/ipsec")
	if second := m.sh("uname -r"); second <= first {
		t.Errorf("the guest ran %s, and now runs %s", first, second)
	}
	m.is(listPackages, current.patched)
	m.assertSound()

	m.sh("rm -r /srv/*")
	m.rollBack()
	m.is("uname -r; grubby --default-kernel; ls /boot/vmlinuz* /boot/initramfs*", first+"\n/boot/vmlinuz-"+first+"\n/boot/initramfs-"+first+".img\n/boot/vmlinuz-"+first)
	m.is(listPackages, current.before)
	m.assertSound()
}

func TestAKernelErratumEndsWithThatKernelRunning(t *testing.T) {
	m := startCurrent(t)
	first := m.sh("uname -r")
	m.sh("sed -i /saved_entry/d /usr/sbin/lab-kernel-install") // as on a host that lacks UPDATEDEFAULT=yes
	const erratum = " --advisory " + lab.KernelErratum
	m.upgrade(patch + erratum)
	if second := m.sh("uname -r"); second <= first {
		t.Errorf("the guest ran %s, and now runs %s", first, second)
	}
	m.assertSound()
	m.sh("rhel-upgrade host errata --enable-repo " + lab.RepoPatch + erratum + " | grep '^ *fixed'; rhel-upgrade host history | grep 'Fixed *" + lab.KernelErratum + "'")
}

func TestABadInitramfsStopsTheRunBeforeTheReboot(t *testing.T) {
	for name, dracut := range map[string]string{
		"missing": "exit 1",
		// It goes wrong past the start, as one does that /boot had no room for.
		"damaged": `head -c -500000 "/boot/initramfs-$(uname -r).img" >"/boot/initramfs-$3.img"`,
	} {
		t.Run(name, func(t *testing.T) {
			m := startCurrent(t)
			boot, first := m.sh(bootID), m.sh("uname -r")
			m.sh("mv /usr/bin/dracut /root; printf '#!/bin/sh\\n%s\\n' '" + dracut + "' >/usr/bin/dracut; chmod +x /usr/bin/dracut")
			if said, err := m.try(patch); err == nil || !strings.Contains(said, "no usable initramfs") {
				t.Fatalf("%v: %s", err, said)
			}
			m.is(bootID+"; systemctl is-active kubelet || :", boot+"\ninactive")

			// Somebody reboots it all the same. Each boot is the old kernel's, until one can finish the install.
			m.reboot()
			m.is("uname -r; systemctl is-active kubelet || :", first+"\ninactive")
			m.sh("mv /root/dracut /usr/bin")
			m.reboot()
			if m.sh("uname -r") == first {
				t.Error("the new kernel was never booted")
			}
			m.is(listPackages, current.patched)
			m.assertSound()
		})
	}
}

// microcode_ctl's scriptlets write the running kernel's initramfs anew.
func TestADamagedInitramfsOfTheOldKernelStopsTheRunToo(t *testing.T) {
	m := startCurrent(t)
	boot, first := m.sh(bootID), m.sh("uname -r")
	m.onScriptlet("truncate -s -250000 /boot/initramfs-" + first + ".img")
	if said, err := m.try(patch); err == nil || !strings.Contains(said, "kernel "+first+" has no usable initramfs") {
		t.Fatalf("%v: %s", err, said)
	}
	m.is(bootID, boot)

	// Only the new kernel can boot now, and that boot finishes the install.
	m.sh("rm /etc/lab/scriptlet-hook")
	m.reboot()
	m.is(listPackages, current.patched)
	m.assertSound()
}

func TestAFullBootStopsTheRunBeforeAnyChange(t *testing.T) {
	m := startCurrent(t)
	boot := m.sh(bootID)
	m.sh("fallocate -l $(($(df -k --output=avail /boot | tail -1) - 12000))K /boot/filler")
	if said, err := m.try(patch); err == nil || !strings.Contains(said, "not enough disk space: /boot") {
		t.Errorf("%v: %s", err, said)
	}
	m.is(bootID, boot)
	m.is(listPackages, current.before)
	m.assertSound()
}
