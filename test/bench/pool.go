package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"rhel-upgrade/test/lab"
)

const poolSize = 12

func measurePools() {
	for range *runs {
		inLab(lab.Options{Nodes: poolSize}, func(s site) { results.add(oursSerial, s.timed("rhel-upgrade", "--pool", "worker")) })
		inLab(lab.Options{Nodes: poolSize}, func(s site) {
			results.add(oursQuarter, s.timed("rhel-upgrade", "--pool", "worker", "--max-unavailable", "25%"))
			s.rounds()
		})
	}
}

// rounds compares the rollout with four rounds of its median node, between which no time would be lost.
func (s site) rounds() {
	var starts, ends []time.Time
	var spells []float64
	for i := range poolSize {
		cordon := s.lastCordon(rhel(i))
		starts, ends, spells = append(starts, cordon.Start), append(ends, cordon.End), append(spells, cordon.End.Sub(cordon.Start).Seconds())
	}
	whole := slices.MaxFunc(ends, time.Time.Compare).Sub(slices.MinFunc(starts, time.Time.Compare)).Seconds()
	results.add(quarterRoll, whole)
	results.add(quarterRatio, whole/(4*medianOf(spells)))
}

// measureInPlace installs one erratum on three nodes at a time, and takes it away again.
func measureInPlace() {
	const everywhere, dnf = `seq 0 $0 | xargs -P 3 -I N ssh rhel-N "$1"`, "dnf -y -q --enablerepo " + lab.RepoSecurity + " --advisory RHSA-2031:0102 "
	inLab(lab.Options{Scenario: lab.Current, Nodes: poolSize}, func(s site) {
		bare := func(script string) []string {
			return []string{"sh", "-c", everywhere, fmt.Sprint(poolSize - 1), script}
		}
		for range *runs {
			for _, rival := range []struct {
				measure string
				command []string
			}{
				{inPlaceOurs, []string{"rhel-upgrade", "--pool", "worker", "--max-unavailable", "3", "--reboot=if-needed", "--enable-repo", lab.RepoSecurity, "--advisory", "RHSA-2031:0102"}},
				{inPlaceSteps, bare(dnf + "--refresh check-update; " + dnf + "--downloadonly upgrade && " + dnf + "upgrade")},
				{inPlaceOnce, bare(dnf + "--refresh upgrade")},
			} {
				results.add(rival.measure, s.timed(rival.command[0], rival.command[1:]...))
				for i := range poolSize {
					s.sh(rhel(i), `[ "$(unzip)" = 2.el8 ]; dnf -y -q downgrade unzip`)
				}
			}
		}
	})
}

// measureNothingToDo times a run on a pool that is up to date.
func measureNothingToDo() {
	inLab(lab.Options{Scenario: lab.Current, Nodes: poolSize}, site.noOp)
}

func (s site) noOp() {
	cordonsAndBoots := func() (count int) {
		for i := range poolSize {
			count += len(s.history.Cordons(rhel(i))) + s.Boots(rhel(i))
		}
		return count
	}
	before := cordonsAndBoots()
	// It exits 100 here, as the next release's packages are on offer.
	const everywhere = `for i in $(seq 0 $0); do ssh rhel-$i dnf -q --refresh check-update & pids="$pids $!"; done
		for pid in $pids; do wait $pid; [ $? = 100 ] || exit 1; done`
	for range *runs {
		results.add(checkUpdate, s.timed("sh", "-c", everywhere, fmt.Sprint(poolSize-1)))
		results.add(noOpUpload, s.timed("rhel-upgrade", "--pool", "worker"))
	}
	program := must(os.ReadFile("bin/rhel-upgrade"))
	for i := range poolSize {
		check(os.WriteFile(s.NodePath(rhel(i), "/usr/bin/rhel-upgrade"), program, 0o755))
	}
	for range *runs {
		results.add(noOpPresent, s.timed("rhel-upgrade", "--pool", "worker"))
	}
	if cordonsAndBoots() != before {
		check(errors.New("a node with nothing to do was cordoned or rebooted"))
	}
}

// measureArm compares the MCO's update of armed nodes with its next update of the same nodes, which installs nothing.
func measureArm() {
	inLab(lab.Options{Scenario: lab.Paused, Nodes: *runs}, func(s site) {
		rollout := func(measure string, round int) {
			for i := range *runs {
				await("the MCO takes "+rhel(i), func() bool { return len(s.history.Cordons(rhel(i))) == round })
				cordon := s.lastCordon(rhel(i))
				results.add(measure, cordon.End.Sub(cordon.Start).Seconds())
			}
			s.timed("rhel-upgrade", "gate", "--wait", "5m")
		}
		s.timed("rhel-upgrade", "arm", "--to", "4.18", "--pool", "worker")
		s.timed("oc", "patch", "machineconfigpool", "worker", "--type=merge", "-p", `{"spec":{"paused":false}}`)
		rollout(armedCordon, 1)
		must(s.Retarget("worker"))
		rollout(plainCordon, 2)
	})
}
