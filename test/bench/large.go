package main

import (
	"fmt"
	"os"
	"strings"

	"rhel-upgrade/test/lab"
)

const largeRepos = `[signed]
baseurl=file:///srv/bench/signed
gpgcheck=1
[listed]
baseurl=file:///srv/bench/listed
`

// measureLargeHost patches a host of a real one's size, and one of a tenth of that.
func measureLargeHost() {
	inLab(lab.Options{Scenario: lab.Current, Nodes: 2}, func(s site) {
		large, small := rhel(0), rhel(1)
		s.grow(large, realSize)
		s.grow(small, tenthSize)
		for range *runs {
			results.add(largePlanDnf, s.timed("ssh", large, "dnf upgrade --security --assumeno | grep 'Upgrade  *400 Packages'"))
			results.add(largePlan, s.timed("rhel-upgrade", "plan", "--node", large, "--security"))
			results.add(largeDnf, s.timed("ssh", large, "dnf upgrade --security -y"))
			s.unpatch(large, realSize)
			s.window(large, realSize, largeWindow)
			s.window(small, tenthSize, tenthWindow)
		}
	})
}

func (s site) grow(node string, size hostSize) {
	size.writeRepos(s.NodePath(node, "/srv/bench"))
	check(os.WriteFile(s.NodePath(node, "/etc/yum.repos.d/bench.repo"), []byte(largeRepos), 0o644))
	s.sh(node, "rpm --import /srv/bench/signed/key; rpm --install /srv/bench/signed/*-1.rpm")
	s.sh(node, "dnf -q config-manager --set-disabled "+lab.Repo419+"; dnf -q makecache") // dnf has no ceiling for CRI-O
}

func (s site) window(node string, size hostSize, measure string) {
	peak := watchHostMemory(isHostSideOrItsDnf)
	results.add(measure, s.timed("rhel-upgrade", "--node", node, "--security", "--reboot=if-needed", "--require-rollback"))
	results.add(measure+", MiB", peak())
	if len(s.history.Cordons(node)) > 0 {
		check(fmt.Errorf("%s was drained", node))
	}
	s.timed("rhel-upgrade", "rollback", "--discard", "--node", node)
	s.unpatch(node, size)
}

func isHostSideOrItsDnf(argv []string) bool {
	return isHostSide(argv) || strings.Contains(argv[0], "python")
}

// unpatch also checks that all the updates were in.
func (s site) unpatch(node string, size hostSize) {
	s.sh(node, fmt.Sprintf(`updated=$(rpm -qa --qf '%%{VERSION} %%{NAME}\n' 'site-lib*' | sed -n 's|^2 \(.*\)|/srv/bench/signed/\1-1.rpm|p')
		[ $(echo "$updated" | wc -l) = %d ]
		rpm --upgrade --oldpackage $updated; sync`, size.toUpdate))
}
