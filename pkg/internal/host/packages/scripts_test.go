package packages

import "testing"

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
