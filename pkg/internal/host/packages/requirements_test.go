package packages

import (
	"fmt"
	"testing"
)

func TestWhatAPackageReliesOn(t *testing.T) {
	r := parseRequirements(`dracut requires cpio
dracut requires /usr/bin/xz
cpio provides cpio
cpio requires (libacl.so.1()(64bit) if selinux)
libacl provides libacl.so.1()(64bit)
libacl requires cpio
unzip provides unzip
unzip requires cpio
`)
	if got := fmt.Sprint(r.Behind([]string{"dracut"})); got != "map[/usr/bin/xz:dracut cpio:dracut libacl:dracut]" {
		t.Error(got)
	}
}
