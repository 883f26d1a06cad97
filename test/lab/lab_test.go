//go:build lab

package lab_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"rhel-upgrade/test/lab"
)

const (
	binary = "../../bin/lab"
	mco    = "machineconfiguration.openshift.io/"
)

// These tests show with bare commands that the lab behaves as the product's tests assume.
type fixture struct {
	*lab.Lab
	t    *testing.T
	kube kubernetes.Interface
}

func up(t *testing.T, scenario string) fixture {
	t.Parallel()
	return upWith(t, lab.Options{Scenario: scenario})
}

func upWith(t *testing.T, options lab.Options) fixture {
	started := time.Now()
	options.Binary = binary
	l, err := lab.Up(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("up after %s", time.Since(started))
	t.Cleanup(func() {
		if err := l.Down(); err != nil {
			t.Error(err)
		}
	})
	return fixture{l, t, kubernetes.NewForConfigOrDie(l.RESTConfig())}
}

func (f fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) run(cmd *exec.Cmd) string {
	f.t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f fixture) fails(cmd *exec.Cmd, saying string) {
	f.t.Helper()
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out)+err.Error(), saying) {
		f.t.Fatalf("%v should fail with %q: %v\n%s", cmd.Args, saying, err, out)
	}
}

func (f fixture) on(node string, argv ...string) *exec.Cmd {
	return f.OnNode(f.t.Context(), node, argv...)
}

func (f fixture) admin(argv ...string) *exec.Cmd {
	return f.Command(f.t.Context(), argv[0], argv[1:]...)
}

func (f fixture) node(name string) *corev1.Node {
	f.t.Helper()
	node, err := f.kube.CoreV1().Nodes().Get(f.t.Context(), name, metav1.GetOptions{})
	f.ok(err)
	return node
}

func (f fixture) ready(name string) bool {
	for _, condition := range f.node(name).Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

func (f fixture) state(name string) string { return f.node(name).Annotations[mco+"state"] }

func (f fixture) driftEvents() int {
	f.t.Helper()
	events, err := f.kube.CoreV1().Events("").List(f.t.Context(), metav1.ListOptions{FieldSelector: "reason=ConfigDriftDetected"})
	f.ok(err)
	return len(events.Items)
}

func (f fixture) await(what string, holds func() bool) {
	f.t.Helper()
	started := time.Now()
	for ; !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Since(started) > 3*time.Minute {
			f.t.Fatalf("timed out waiting until %s", what)
		}
	}
	f.t.Logf("%s after %s", what, time.Since(started))
}

func (f fixture) upgradeRPMs(node string) {
	f.t.Helper()
	f.run(f.on(node, "dnf", "-y", "--disablerepo", lab.Repo419, "upgrade"))
}

func (f fixture) restoreStorageConf(node string) {
	f.t.Helper()
	path := f.NodePath(node, "/etc/containers/storage.conf")
	f.ok(os.Rename(path+".rpmsave", path))
}

func TestBareUpgradeDriftsAndRestoringRecovers(t *testing.T) {
	f := up(t, lab.Skew)
	if log := f.ProxyLog(); len(log) != 0 {
		t.Errorf("the lab itself used the proxy: %v", log)
	}
	f.upgradeRPMs("rhel-0")
	f.await("rhel-0 is Degraded", func() bool { return f.state("rhel-0") == "Degraded" && f.driftEvents() > 0 })
	f.restoreStorageConf("rhel-0")
	f.await("rhel-0 is Done", func() bool { return f.state("rhel-0") == "Done" })
	f.await("the scriptlet has restarted CRI-O", func() bool {
		return f.node("rhel-0").Status.NodeInfo.ContainerRuntimeVersion == "cri-o://1.31.5"
	})

	// With the kubelet and the daemon stopped first, the same upgrade goes unnoticed.
	seen := f.driftEvents()
	f.run(f.on("rhel-1", "systemctl", "stop", "kubelet"))
	daemon := f.run(f.on("rhel-1", "pgrep", "-f", "^/run/bin/machine-config-daemon start"))
	f.run(f.on("rhel-1", "kill", daemon))
	f.await("the daemon has exited", func() bool { return f.on("rhel-1", "test", "-e", "/proc/"+daemon).Run() != nil })
	f.run(f.on("rhel-1", "systemctl", "stop", "crio"))
	f.run(f.on("rhel-1", "pgrep", "-x", "web"))
	f.upgradeRPMs("rhel-1")
	f.restoreStorageConf("rhel-1")
	f.run(f.admin("ssh", "cloud-user@rhel-1", "sudo", "systemctl", "reboot"))
	f.await("rhel-1 is back", func() bool { return f.node("rhel-1").Status.NodeInfo.KubeletVersion == "v1.31.4" && f.ready("rhel-1") })
	if f.driftEvents() != seen || f.Boots("rhel-1") != 2 || f.Boots("rhel-0") != 1 {
		t.Errorf("drift events %d to %d, boots %d and %d", seen, f.driftEvents(), f.Boots("rhel-0"), f.Boots("rhel-1"))
	}

	f.fails(f.on("rhel-0", "dnf", "-y", "--disablerepo", lab.Repo419, "--enablerepo", lab.RepoBadSig, "upgrade"), "GPG check FAILED")
	f.fails(f.on("rhel-0", "dnf", "-y", "--enablerepo", lab.RepoLegacy, "--allowerasing", "install", "openshift-hyperkube"), "conflicts with file")
	f.run(f.on("rhel-0", "dnf", "-y", "--enablerepo", lab.RepoLegacy, "--allowerasing", "install", "site-flow-monitor"))
	f.fails(f.on("rhel-0", "rpm", "-q", "openvswitch3.1"), "not installed")
	f.ok(os.WriteFile(f.NodePath("rhel-0", lab.ScriptletHook), []byte("#!/bin/sh\nexit 7\n"), 0o755))
	f.fails(f.on("rhel-0", "dnf", "-y", "reinstall", "cri-o"), "exit status 7")
}

func TestDriftScenario(t *testing.T) {
	f := up(t, lab.Drift)
	if reason := f.node("rhel-0").Annotations[mco+"reason"]; f.state("rhel-0") != "Degraded" || !strings.Contains(reason, "storage.conf") {
		t.Errorf("rhel-0 is %s: %s", f.state("rhel-0"), reason)
	}
	f.run(f.on("rhel-0", "dnf", "--disablerepo", lab.Repo419, "check-update"))
	f.restoreStorageConf("rhel-0")
	f.run(f.admin("oc", "wait", "--timeout=3m", "--for=condition=Updated", "mcp/worker"))

	target, err := f.Retarget("worker")
	f.ok(err)
	f.run(f.admin("oc", "wait", "--timeout=4m", "--for=jsonpath={.status.configuration.name}="+target, "mcp/worker"))
	if f.Boots("rhel-0") != 2 || f.Boots("rhel-1") != 2 {
		t.Errorf("boots: %d and %d", f.Boots("rhel-0"), f.Boots("rhel-1"))
	}
}

func TestStuckNodeComesBackAndTheRolloutGoesOn(t *testing.T) {
	f := up(t, lab.Stuck)
	if f.ready("rhel-0") || !f.node("rhel-0").Spec.Unschedulable || f.state("rhel-0") != "Working" || f.Boots("rhel-1") != 1 {
		t.Fatalf("not stuck: %+v", f.node("rhel-0"))
	}
	if journal := f.run(f.admin("ssh", "rhel-0", "journalctl", "-b", "-u", "kubelet")); !strings.Contains(journal, "unrecognized feature gate") {
		t.Errorf("the kubelet did not reject its config:\n%s", journal)
	}
	for _, name := range []string{"rhel-0", "rhel-1"} {
		f.await(name+" is wedged", func() bool { return f.Boots(name) == 2 && !f.ready(name) })
		f.run(f.on(name, "systemctl", "stop", "kubelet"))
		f.upgradeRPMs(name)
		f.restoreStorageConf(name)
		f.run(f.on(name, "systemctl", "start", "kubelet"))
		f.await(name+" is uncordoned", func() bool { return f.state(name) == "Done" && !f.node(name).Spec.Unschedulable })
	}
	f.run(f.admin("oc", "wait", "--timeout=3m", "--for=condition=Updated", "mcp/worker"))
	if version := f.node(lab.CoreOSNode).Status.NodeInfo.KubeletVersion; version != "v1.31.4" || f.driftEvents() != 0 {
		t.Errorf("coreos-0 is at %s; %d drift events", version, f.driftEvents())
	}
}

func TestUnpausingWedgesANode(t *testing.T) {
	f := up(t, lab.Paused)
	f.run(f.admin("oc", "patch", "mcp/worker", "--type=merge", "-p", `{"spec":{"paused":false}}`))
	f.await("rhel-0 has rebooted and is NotReady", func() bool { return f.Boots("rhel-0") == 2 && !f.ready("rhel-0") })
	if f.state("rhel-0") != "Working" || f.node("rhel-1").Spec.Unschedulable {
		t.Errorf("rhel-0 is %s; rhel-1: %+v", f.state("rhel-0"), f.node("rhel-1").Spec)
	}
}

func TestFaults(t *testing.T) {
	f := up(t, lab.Skew)
	answers := func() bool { return f.admin("ssh", "-o", "ConnectTimeout=1", "rhel-0", "true").Run() == nil }

	session := f.admin("ssh", "rhel-0", "echo open; sleep 600")
	output, err := session.StdoutPipe()
	f.ok(errors.Join(err, session.Start()))
	bufio.NewScanner(output).Scan()
	f.ok(f.CutSSH("rhel-0", true))
	_ = session.Wait()
	if session.ProcessState.ExitCode() != 255 {
		t.Errorf("the cut session ended with %v", session.ProcessState)
	}
	f.fails(f.admin("ssh", "rhel-0", "true"), "Connection refused")
	f.run(f.admin("ssh", "rhel-1", "true"))
	f.ok(f.CutSSH("rhel-0", false))

	bootID := f.node("rhel-0").Status.NodeInfo.BootID
	f.ok(f.PowerOff("rhel-0"))
	f.fails(f.on("rhel-0", "true"), "no running node")
	f.ok(os.WriteFile(f.NodePath("rhel-0", "/etc/lab/note"), []byte("written while off"), 0o644))
	f.ok(f.PowerOn("rhel-0"))
	f.await("rhel-0 has a new boot ID", func() bool { return f.node("rhel-0").Status.NodeInfo.BootID != bootID && answers() })
	if note := f.run(f.on("rhel-0", "cat", "/etc/lab/note")); note != "written while off" {
		t.Errorf("the node reads %q", note)
	}

	f.ok(errors.Join(f.HoldBoot("rhel-0", true), f.SetSlowStop("rhel-0", false)))
	_ = f.on("rhel-0", "systemctl", "reboot").Run()
	f.await("rhel-0 is down", func() bool { return f.on("rhel-0", "true").Run() != nil })
	if answers() || f.Boots("rhel-0") != 2 {
		t.Errorf("a held node booted")
	}
	f.ok(f.HoldBoot("rhel-0", false))
	f.await("rhel-0 answers", answers)

	fetch := func() *exec.Cmd {
		return f.on("rhel-1", "curl", "-sSf", "-x", lab.ProxyURL, "-r", "0-499999", "-o", "/dev/null",
			"http://"+lab.RepoHost+"/"+lab.Repo418+"/cri-tools-1.31.0-1.el8.x86_64.rpm")
	}
	f.fails(f.on("rhel-1", "curl", "-sS", "http://"+lab.RepoHost), "Failed to connect")
	f.ok(f.StopProxy())
	f.fails(fetch(), "Failed to connect")
	f.ok(errors.Join(f.StartProxy(), f.ThrottleProxy(250_000)))
	started := time.Now()
	f.run(fetch())
	if time.Since(started) < 1500*time.Millisecond {
		t.Errorf("500 kB at 250 kB/s took %s", time.Since(started))
	}
	f.ok(f.ThrottleProxy(0))

	pull := []string{"https_proxy=" + lab.ProxyURL, "podman", "pull", "--authfile", "/var/lib/kubelet/config.json", f.Images().Unit}
	f.fails(f.on("rhel-1", append([]string{"env"}, pull...)...), "unknown authority")
	f.run(f.on("rhel-1", "update-ca-trust"))
	f.run(f.on("rhel-1", append([]string{"env"}, pull...)...))
	log := f.ProxyLog()
	if last := log[len(log)-1]; last.Client != "rhel-1" || last.Method != "CONNECT" || last.Target != lab.RegistryHost+":443" {
		t.Errorf("the proxy's last request is %+v", last)
	}
	f.ok(f.SetProxyPassword("another"))
	f.fails(fetch(), "407")

	// The stand-in still judges after the API server has been away.
	f.ok(f.RestartAPIServer())
	f.ok(os.Chmod(f.NodePath("rhel-1", "/etc/containers/policy.json"), 0o600))
	f.run(f.admin("oc", "wait", "--timeout=3m", "--for=condition=Degraded", "mcp/worker"))

	sleeper := f.admin("sh", "-c", "trap 'exit 42' TERM; echo set; while :; do sleep 0.1; done")
	output, err = sleeper.StdoutPipe()
	f.ok(errors.Join(err, sleeper.Start()))
	bufio.NewScanner(output).Scan()
	f.ok(sleeper.Process.Signal(syscall.SIGTERM))
	_ = sleeper.Wait()
	if sleeper.ProcessState.ExitCode() != 42 {
		t.Errorf("the signalled command ended with %v", sleeper.ProcessState)
	}
}

func TestLabDiesWithItsOwner(t *testing.T) {
	t.Parallel()
	const variable = "LAB_TEST_OWNED_DIR"
	if dir := os.Getenv(variable); dir != "" {
		l, err := lab.Up(context.Background(), lab.Options{Binary: binary, Dir: dir, Nodes: 1})
		fmt.Println(err)
		time.Sleep(time.Minute)
		_ = l.Down()
		return
	}
	dir := filepath.Join(t.TempDir(), "lab")
	owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), variable+"="+dir)
	output, err := owner.StdoutPipe()
	f := fixture{t: t}
	f.ok(errors.Join(err, owner.Start()))
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "<nil>\n" {
		t.Fatal(line)
	}
	systemd, err := os.ReadFile(filepath.Join(dir, "nodes/rhel-0/pid"))
	f.ok(errors.Join(err, owner.Process.Kill()))
	_ = owner.Wait()
	f.await("the node and the state are gone", func() bool {
		_, process := os.Stat("/proc/" + string(systemd))
		_, state := os.Stat(dir)
		return process != nil && state != nil
	})
}
