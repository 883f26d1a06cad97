package kernel

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/host/hosttest"
)

func boot(t *testing.T, files map[string]string) Boot {
	b := Boot{hosttest.Tree(t, files)}
	t.Setenv("PATH", filepath.Join(b.Root, "bin"))
	return b
}

func TestTheDefaultKernelIsGrubbysOrElseTheNewest(t *testing.T) {
	files := map[string]string{"boot/vmlinuz-4.18.0-80": "k", "boot/vmlinuz-4.18.0-553": "k", "boot/vmlinuz-0-rescue-abc": "k"}
	if got := boot(t, files).Default(t.Context()); got != "4.18.0-553" {
		t.Error(got)
	}
	files["bin/grubby"] = "#!/bin/sh\necho /boot/vmlinuz-4.18.0-80\n"
	if got := boot(t, files).Default(t.Context()); got != "4.18.0-80" {
		t.Error(got)
	}
}

func TestAMissingEmptyOrTruncatedInitramfsStopsTheReboot(t *testing.T) {
	const lsinitrd = "#!/bin/sh\nread -r text <\"$1\"; [ \"$text\" = whole ]\n"
	for contents, usable := range map[string]bool{"whole\n": true, "who": false, "": false, "absent": false} {
		files := map[string]string{"boot/vmlinuz-5.14.0": "k", "bin/lsinitrd": lsinitrd, "boot/initramfs-5.14.0.img": contents}
		if contents == "absent" {
			delete(files, "boot/initramfs-5.14.0.img")
		}
		if err := boot(t, files).CheckInitramfs(t.Context(), time.Time{}); (err == nil) != usable {
			t.Errorf("%q: %v", contents, err)
		}
	}
}

func TestBootNeedsRoomForAnotherInitramfs(t *testing.T) {
	b := boot(t, map[string]string{"boot/vmlinuz-5.14.0": "k", "boot/initramfs-5.14.0.img": "i"})
	if err := b.CheckSpace(t.Context(), nil); err != nil {
		t.Error(err)
	}
	if err := os.Truncate(b.initramfs("5.14.0"), 15<<40); err != nil { // sparse, and larger than the disk
		t.Fatal(err)
	}
	if err := b.CheckSpace(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "/boot has") {
		t.Error(err)
	}
}

func TestThePreviousKernelIsChosenOrTheRebootIsStopped(t *testing.T) {
	const grubby = "#!/bin/sh\nif [ $1 = --set-default ]; then echo $2 >$0.saved; else read -r saved <$0.saved; echo $saved; fi\n"
	files := map[string]string{"boot/vmlinuz-4.18.0-1": "k", "boot/vmlinuz-4.18.0-2": "k", "bin/grubby": grubby, "bin/grubby.saved": "/boot/vmlinuz-4.18.0-2\n"}
	b := boot(t, files)
	if err := b.Choose(t.Context(), "4.18.0-1"); err != nil || b.Default(t.Context()) != "4.18.0-1" {
		t.Error(err, b.Default(t.Context()))
	}
	if b.CheckPresent(t.Context(), "4.18.0-1") != nil || b.CheckPresent(t.Context(), "4.18.0-0") == nil {
		t.Error("a kernel that is there and one that is gone are not told apart")
	}
	files["bin/grubby"] = "#!/bin/sh\necho /boot/vmlinuz-4.18.0-2\n"
	if err := boot(t, files).Choose(t.Context(), "4.18.0-1"); err == nil || !strings.Contains(err.Error(), "still 4.18.0-2") {
		t.Errorf("a boot loader that kept its default gave %v", err)
	}
}

func TestTheRunningKernelsEntryIsNamedAsEachRHELNamesIt(t *testing.T) {
	for info, want := range map[string]string{
		`index=1\ntitle="RHEL (4.18.0) 8.10"\nid="abc-4.18.0"\nindex=2\nid="copy"`: "abc-4.18.0", `index=0\ntitle=RHEL Server (3.10.0) 7.9`: "RHEL Server (3.10.0) 7.9",
	} {
		b := boot(t, map[string]string{"bin/grubby": "#!/bin/sh\nprintf '" + info + "\\n'\n", "bin/grub2-editenv": "#!/bin/sh\n"})
		if got := b.runningEntry(t.Context()); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}
