package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"rhel-upgrade/test/lab"
	"rhel-upgrade/test/observe"
)

// At this rate a node's RPMs and images take most of a minute.
const slowProxy = 1100 << 10

// measureOneNode gives every sample a fresh node of one lab, and has the rivals take turns.
func measureOneNode() {
	inLab(lab.Options{Nodes: 4 * *runs}, func(s site) {
		var forPlaybook []string
		for i := range *runs {
			s.firstContact(rhel(4 * i))
			s.ours(rhel(4 * i))
			s.floor(rhel(4*i + 1))
			s.slow(rhel(4*i + 2))
			forPlaybook = append(forPlaybook, rhel(4*i+3))
		}
		if playbook != "" {
			s.playbook(forPlaybook)
		}
	})
}

// firstContact counts all that the host receives during a command that reads no repository.
func (s site) firstContact(node string) {
	received := func() float64 {
		return must(strconv.ParseFloat(s.sh(node, `awk '/:/ && $1 != "lo:" { sum += $2 } END { printf "%.0f", sum }' /proc/net/dev`), 64))
	}
	before := received()
	s.timed("rhel-upgrade", "verify", "--node", node)
	results.add(bytesSent, (received()-before)/(1<<20))
}

func (s site) ours(node string) {
	before := must(s.Logins(s.ctx, node))
	s.timed("rhel-upgrade", "--node", node)
	cordon := s.lastCordon(node)
	results.add(oursOut, cordon.End.Sub(cordon.Drained).Seconds())
	results.add(oursDrain, cordon.Drained.Sub(cordon.Start).Seconds())
	results.add(connections, float64(must(s.Logins(s.ctx, node))-before)/float64(s.Boots(node)))
}

func (s site) slow(node string) {
	check(s.ThrottleProxy(slowProxy))
	start, peak := time.Now(), watchHostMemory(isHostSide)
	s.timed("rhel-upgrade", "--node", node)
	results.add(hostMemory, peak())
	check(s.ThrottleProxy(0))
	cordon := s.lastCordon(node)
	results.add(slowStage, cordon.Start.Sub(start).Seconds())
	results.add(slowOut, cordon.End.Sub(cordon.Drained).Seconds())
}

// floor is the least that an upgrade could do: bare commands on RPMs that are there already, and the wait for proof.
func (s site) floor(node string) {
	s.sh(node, "dnf -y -q install --best --downloadonly --downloaddir=/root/rpms 'cri-o-1.31.*' 'openshift-kubelet-4.18.*' 'openshift-clients-4.18.*' cri-tools afterburn 'ose-*-provider'")
	boot, daemons := s.history.Node(node).Status.NodeInfo.BootID, s.history.Daemons(node)
	s.timed("oc", "adm", "drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--force")
	// oc looks only once a second whether the pods are gone, which is not the floor's fault.
	begun := time.Now()
	took := output(s.Command(s.ctx, "ssh", node, `set -e
		systemctl stop kubelet; pkill -f '^/run/bin/machine-config-daemon'
		cp /etc/containers/storage.conf /root; start=$(date +%s%N)
		dnf -y -q --noplugins --disablerepo='*' install /root/rpms/*.rpm >/dev/null 2>&1
		echo $(($(date +%s%N) - start)); cp /root/storage.conf /etc/containers; systemctl reboot`))
	await(node+" is proven", func() bool { return s.proven(node, boot, daemons) })
	must(s.kube.CoreV1().Nodes().Patch(s.ctx, node, types.MergePatchType, []byte(`{"spec":{"unschedulable":null}}`), metav1.PatchOptions{}))
	cordon := s.lastCordon(node)
	results.add(floorOut, cordon.End.Sub(begun).Seconds())
	results.add(ocDrain, cordon.Drained.Sub(cordon.Start).Seconds())
	results.add(transaction, must(strconv.ParseFloat(strings.Fields(took)[0], 64))/1e9)
}

// proven is what rhel-upgrade waits for: Ready in a new boot, the DaemonSets' pods back, and the disk validated by MCD.
func (s site) proven(node, oldBoot string, oldDaemons map[string]string) bool {
	now, daemons := s.history.Node(node), s.history.Daemons(node)
	if now.Status.NodeInfo.BootID == oldBoot || !observe.Ready(now) {
		return false
	}
	for name, container := range oldDaemons {
		if daemons[name] == "" || daemons[name] == container {
			return false
		}
	}
	_, id, _ := strings.Cut(daemons["machine-config-daemon"], "://")
	links := must(filepath.Glob(s.NodePath(node, "/var/log/containers/*-"+id+".log")))
	return len(links) > 0 && bytes.Contains(must(os.ReadFile(s.NodePath(node, must(os.Readlink(links[0]))))), []byte("Validated on-disk state"))
}

func (s site) playbook(nodes []string) {
	for _, node := range nodes { // it has no ceiling for CRI-O
		s.sh(node, "dnf -q config-manager --set-disabled "+lab.Repo419)
	}
	inventory := filepath.Join(s.Home(), "hosts")
	text := "[all:vars]\nansible_user=root\nopenshift_kubeconfig_path=" + s.Kubeconfig() + "\n[workers]\n" + strings.Join(nodes, "\n") + "\n"
	check(os.WriteFile(inventory, []byte(text), 0o644))
	cmd := s.Command(s.ctx, "ansible-playbook", "-i", inventory, "playbooks/upgrade.yml")
	cmd.Dir = playbook
	start := time.Now()
	output(cmd)
	results.add(playbookAll, time.Since(start).Seconds()*poolSize/float64(len(nodes)))
	for _, node := range nodes {
		cordon := s.lastCordon(node)
		results.add(playbookOut, cordon.End.Sub(cordon.Drained).Seconds())
	}
}

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

func isHostSide(argv []string) bool {
	return len(argv) > 2 && strings.Contains(argv[0], "rhel-upgrade") && argv[1] == "host"
}

// watchHostMemory follows the peak resident size of the processes that count, in MiB.
func watchHostMemory(counts func(argv []string) bool) (stop func() float64) {
	stopped, result := make(chan struct{}), make(chan float64)
	go func() {
		for peak := 0.0; ; {
			commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, file := range commands {
				command, _ := os.ReadFile(file) // processes come and go
				if counts(strings.Split(string(command), "\x00")) {
					status, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "status"))
					if match := highWater.FindSubmatch(status); match != nil {
						peak = max(peak, must(strconv.ParseFloat(string(match[1]), 64))/1024)
					}
				}
			}
			select {
			case <-stopped:
				result <- peak
				return
			case <-time.After(500 * time.Millisecond):
			}
		}
	}()
	return func() float64 { close(stopped); return <-result }
}
