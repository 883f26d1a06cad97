//go:build lab

package hostlab

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/test/lab"
)

var (
	binary  = flag.String("binary", "../../../../bin/parts/linux-amd64/rhel-upgrade-host", "the product, or the part of it that hosts are sent")
	prepare = flag.String("prepare", "", "a directory to copy over each host's root, such as one with another version of dnf")
)

var (
	hosts *lab.Lab
	// idle has the hosts that no test is using.
	idle chan string
)

func TestMain(m *testing.M) {
	flag.Parse()
	count := must(strconv.Atoi(flag.Lookup("test.parallel").Value.String()))
	hosts = must(lab.Up(context.Background(), lab.Options{Binary: "../../../../bin/lab", Scenario: lab.Hosts, Nodes: count}))
	defer func() { _ = hosts.Down() }()
	idle = make(chan string, count)
	for i := range count {
		idle <- fmt.Sprint("rhel-", i)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// host is a machine of one test's own.
type host struct {
	t    *testing.T
	name string
	// told is what has been done to it, for when the test fails.
	told []string
	// change is the one that its installs are part of.
	change hoststate.ChangeRef
}

// newHost is up to date with its release, and has no repository.
func newHost(t *testing.T) *host {
	h := newHostAt(t, lab.NewRelease)
	h.sh("rm /etc/yum.repos.d/*")
	return h
}

// newHostAt has a release's RPMs and config, and the lab's repositories.
func newHostAt(t *testing.T, release string) *host {
	t.Parallel()
	h := &host{t: t, name: <-idle}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(strings.Join(h.told, "\n"))
		}
		idle <- h.name
	})
	h.check(hosts.Reset(h.name, release))
	h.write(agent.InstalledProgram, string(must(os.ReadFile(*binary))))
	if *prepare != "" {
		h.here("cp", "-a", *prepare+"/.", h.path("/."))
	}
	return h
}

func (h *host) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) note(format string, args ...any) {
	h.told = append(h.told, fmt.Sprintf(format, args...))
}

func (h *host) path(name string) string { return hosts.NodePath(h.name, name) }

// write makes a file executable, so that it can be a program too.
func (h *host) write(name, text string) {
	h.t.Helper()
	h.check(os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	h.check(os.WriteFile(h.path(name), []byte(text), 0o755))
}

// read is empty for a file that is not there.
func (h *host) read(name string) string {
	data, _ := os.ReadFile(h.path(name))
	return strings.TrimSpace(string(data))
}

// start begins a command on the host, and returns what waits for it.
// systemd stops every process as it shuts down. nsenter then stops too, and would keep the host from ever ending.
func start(cmd *exec.Cmd) (wait func() error) {
	if err := cmd.Start(); err != nil {
		return func() error { return err }
	}
	go func() {
		for cmd.Process.Signal(syscall.SIGCONT) == nil {
			time.Sleep(100 * time.Millisecond)
		}
	}()
	return cmd.Wait
}

func (h *host) try(script string) (string, error) {
	var output strings.Builder
	cmd := hosts.OnNode(h.t.Context(), h.name, "bash", "-ec", script)
	cmd.Stdout, cmd.Stderr = &output, &output
	err := start(cmd)()
	return strings.TrimSpace(output.String()), err
}

func (h *host) sh(script string) string {
	h.t.Helper()
	h.note("# %s", script)
	output, err := h.try(script)
	if err != nil {
		h.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}

// is compares a script's output, word by word.
func (h *host) is(script, want string) {
	h.t.Helper()
	if got := strings.Join(strings.Fields(h.sh(script)), " "); got != want {
		h.t.Errorf("%s gives\n%s\nand not\n%s", script, got, want)
	}
}

const listPackages = `rpm -qa --qf '%{NAME}-%|EPOCH?{%{EPOCH}:}:{}|%{VERSION}-%{RELEASE}.%{ARCH}\n'`

func (h *host) packages() []string {
	h.t.Helper()
	output, err := h.try(listPackages)
	h.check(err)
	return slices.Sorted(strings.FieldsSeq(output))
}

// has compares the installed versions of some names.
func (h *host) has(names, want string) {
	h.t.Helper()
	h.is("rpm -qa "+names+" --qf '%{NAME}-%{VERSION}-%{RELEASE}\\n' | LC_ALL=C sort", want)
}

func (h *host) eventually(what string, holds func() bool) {
	h.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			h.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

const bootID = "cat /proc/sys/kernel/random/boot_id"

// awaitBootAfter waits for a later boot than one, with nothing left to start.
func (h *host) awaitBootAfter(boot string) {
	h.t.Helper()
	h.eventually("the host has booted", func() bool {
		said, _ := h.try(`test "$(` + bootID + `)" != ` + boot + `; systemctl is-system-running --wait || :; systemctl list-jobs --no-legend`)
		return said == "running" || said == "degraded"
	})
}

func (h *host) reboot() {
	h.t.Helper()
	boot := h.sh(bootID)
	_, _ = h.try("systemctl reboot") // the reboot may take its status with it
	h.awaitBootAfter(boot)
}

func (h *host) lock(name string) { h.sh("dnf -q versionlock add " + name) }

func (h *host) exclude(name string) {
	h.sh(`grep -q ^exclude= /etc/dnf/dnf.conf || echo exclude= >>/etc/dnf/dnf.conf; sed -i 's/^exclude=/&` + name + ` /' /etc/dnf/dnf.conf`)
}
