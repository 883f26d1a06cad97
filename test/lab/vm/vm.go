// Package vm runs a RHEL-like worker with a kernel of its own under QEMU's software emulation. See docs/lab.md.
package vm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"rhel-upgrade/test/lab/internal/cache"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// The releases of a new guest's RPMs. Its config is always the newer's.
var Older, Newer = site.Old.Version, site.New.Version

// CutPower is a line that has QEMU killed as soon as the guest writes it to its console.
const CutPower = "lab: cut the power"

const checkpoint = "checkpoint"

var (
	lastPort atomic.Int32
	disks    = sync.OnceValues(func() (map[string]string, error) {
		if links, err := net.Interfaces(); err != nil || len(links) > 1 {
			return nil, errors.Join(errors.New("guests run only in an empty network namespace; use make vm-test"), err)
		} else if err := run.Program("ip", "link", "set", "lo", "up"); err != nil {
			return nil, err
		}
		return cache.PrepareVM(os.Stderr)
	})
)

// Guest is one machine. It is off until PowerOn.
type Guest struct {
	dir, key string
	port     int32
	// frozen says that the disk holds a running machine's memory too.
	frozen bool
	qemu   *os.Process
	off    chan struct{}
}

// New puts a guest that has never booted into an empty directory.
func New(dir, release string) (*Guest, error) {
	built, err := disks()
	if err != nil {
		return nil, err
	}
	g, err := in(dir, filepath.Join(built[release], "key"))
	return g, errors.Join(err, run.Program("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", filepath.Join(built[release], "disk"), g.path("disk")))
}

func in(dir, key string) (*Guest, error) {
	g := &Guest{dir: dir, key: key, port: 2200 + lastPort.Add(1), off: make(chan struct{})}
	close(g.off)
	config := fmt.Sprintf("HostName 127.0.0.1\nPort %d\nUser root\nIdentityFile %s\nUserKnownHostsFile %s\nStrictHostKeyChecking accept-new\n"+
		"ConnectTimeout 20\nServerAliveInterval 20\nLogLevel ERROR\n", g.port, key, g.path("known_hosts"))
	return g, os.WriteFile(g.SSHConfig(), []byte(config), 0o600)
}

func (g *Guest) path(name string) string { return filepath.Join(g.dir, name) }

// SSHConfig is a file by which any name leads to the guest, as root.
func (g *Guest) SSHConfig() string { return g.path("ssh_config") }

// Console is the end of what the guest has written there.
func (g *Guest) Console() string {
	text, _ := os.ReadFile(g.path("console"))
	return run.Tail(string(text), 40)
}

// PowerOn boots the guest, or lets a copy go on from where its original was frozen.
func (g *Guest) PowerOn() error {
	// With no flush on this side, a kill still loses all that the guest has not written out, and nothing that it has.
	cmd := exec.Command("qemu-system-x86_64", "-accel", "tcg", "-cpu", "qemu64", "-m", "1536", "-nodefaults", "-display", "none", "-serial", "stdio",
		"-monitor", "unix:monitor,server,nowait", "-drive", "file=disk,if=virtio,cache=unsafe", "-device", "virtio-rng-pci",
		"-nic", fmt.Sprintf("user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:%d-10.0.2.15:22", g.port))
	if g.frozen {
		cmd.Args, g.frozen = append(cmd.Args, "-loadvm", checkpoint), false
	}
	log, logErr := os.OpenFile(g.path("console"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = g.dir, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	console, err := cmd.StdoutPipe()
	if err := errors.Join(logErr, err, cmd.Start()); err != nil {
		return err
	}
	off := make(chan struct{})
	g.qemu, g.off = cmd.Process, off
	go func() {
		defer close(off)
		defer log.Close()
		for lines := bufio.NewScanner(io.TeeReader(console, log)); lines.Scan() && !strings.Contains(lines.Text(), CutPower); {
		}
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()
	return nil
}

// Off is closed while no QEMU runs.
func (g *Guest) Off() <-chan struct{} { return g.off }

// PowerOff kills QEMU.
func (g *Guest) PowerOff() {
	if g.qemu != nil {
		_ = g.qemu.Kill()
	}
	<-g.off
}

// Freeze saves a running guest whole, and ends it. Its copies need no boot.
func (g *Guest) Freeze() error {
	monitor, err := net.Dial("unix", g.path("monitor"))
	if err != nil {
		return err
	}
	defer monitor.Close()
	_, err = io.WriteString(monitor, "stop\nsavevm "+checkpoint+"\nquit\n")
	_, _ = io.Copy(io.Discard, monitor) // it ends with QEMU
	<-g.off
	return err
}

// Copy puts a copy of a frozen guest into an empty directory.
func (g *Guest) Copy(dir string) (*Guest, error) {
	twin, err := in(dir, g.key)
	twin.frozen = true
	return twin, errors.Join(err, run.Program("cp", g.path("disk"), dir))
}

// Command prepares a shell script that runs on the guest, over SSH.
func (g *Guest) Command(ctx context.Context, script string) *exec.Cmd {
	return exec.CommandContext(ctx, "ssh", "-F", g.SSHConfig(), "guest", "set -e; "+script)
}
