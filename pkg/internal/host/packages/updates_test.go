package packages

import (
	"fmt"
	"testing"
)

func TestUpdatesAreReadAlsoFromWrappedRows(t *testing.T) {
	const output = `Loaded plugins: product-id, search-disabled-repos
base      2.8 MB/s | 3.0 kB     00:00
3 package(s) needed for security, out of 9 available

libstdc++.x86_64        4.8.5-44.el7      base
ose-aws-ecr-image-credential-provider.x86_64
                        1:4.18.0-1.el8    ocp
python3.11.src          3.11.9-1.el8      base
Obsoleting Packages
conmon-rs.noarch        0.6-1.el8         ocp
    oci-umount.x86_64   2:2.5-3.el7       @base
Security: kernel-3.10.0-1160.el7.x86_64 is an installed security update
`
	if got := fmt.Sprint(parseUpdates(output)); got != "[libstdc++-4.8.5-44.el7.x86_64 ose-aws-ecr-image-credential-provider-4.18.0-1.el8.x86_64 conmon-rs-0.6-1.el8.noarch]" {
		t.Error(got)
	}
}

func TestOnlyCacheUpdatesCountAsInert(t *testing.T) {
	for line, inert := range map[string]bool{
		"postinstall program: /sbin/ldconfig": true, "preuninstall scriptlet (using /bin/sh):": true, "if [ $1 = 0 ]; then": true,
		"/sbin/install-info --delete /usr/share/info/tar.info.gz /usr/share/info/dir || :": true,
		"postinstall program: /usr/bin/update-ca-trust":                                    false, "postinstall scriptlet (using <lua>):": false, "/sbin/ldconfig; reboot": false,
		"if [ $(reboot) ]; then": false, "/sbin/ldconfig >/etc/motd": false, "triggerin scriptlet (using /bin/sh) -- crio": false,
	} {
		if inertLine.MatchString(line) != inert {
			t.Errorf("%q should be inert: %v", line, inert)
		}
	}
}
