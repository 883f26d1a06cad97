// Package node runs the lab's RHEL workers: their disks, their boots and their power.
package node

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// Machine is one node. It is off until PowerOn.
type Machine struct {
	Name    string
	Dir     site.Dir
	Cgroups Cgroups

	mutex   sync.Mutex
	powered bool
	held    bool
	running *boot // nil between boots
}

type boot struct {
	init  *os.Process
	ended chan struct{}
}

// Root is where the machine's disk is mounted.
func (m *Machine) Root() string { return m.Dir.NodeRoot(m.Name) }

// PowerOn boots the machine, unless it runs or its boot is held.
func (m *Machine) PowerOn() error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.powered = true
	return m.bootIfDue()
}

// HoldBoot keeps the machine from booting, or lets it.
func (m *Machine) HoldBoot(hold bool) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.held = hold
	return m.bootIfDue()
}

// PowerOff returns when no process of the machine is left.
func (m *Machine) PowerOff() {
	m.mutex.Lock()
	m.powered = false
	running := m.running
	if running != nil {
		// The link goes first, or the dying processes would close their connections politely.
		_ = run.Program("ip", "link", "set", m.Name, "down")
		_ = running.init.Kill()
	}
	m.mutex.Unlock()
	if running != nil {
		m.Cgroups.Thaw()
		<-running.ended
	}
}

func (m *Machine) bootIfDue() error {
	if !m.powered || m.held || m.running != nil {
		return nil
	}
	cmd := exec.Command("/proc/self/exe", "boot", "--dir", string(m.Dir), "--node", m.Name)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC | syscall.CLONE_NEWNET,
	}
	goAhead, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	m.running = &boot{init: cmd.Process, ended: make(chan struct{})}
	go m.watch(cmd, m.running)
	err = run.Steps(
		m.Cgroups.Create,
		func() error { return m.Cgroups.add(cmd.Process.Pid) },
		func() error { return m.plugIn(cmd.Process.Pid) },
		m.countBoot,
		goAhead.Close,
	)
	if err != nil {
		return errors.Join(fmt.Errorf("booting %s: %w", m.Name, err), cmd.Process.Kill())
	}
	return nil
}

func (m *Machine) plugIn(pid int) error {
	mac := fmt.Sprintf("02:77:00:00:00:%02x", site.NodeNumber(m.Name))
	return run.Input([]string{
		"link add " + m.Name + " type veth peer name eth0 address " + mac + " netns " + strconv.Itoa(pid),
		"link set " + m.Name + " master " + site.Bridge + " up",
	}, "ip", "-batch", "-")
}

func (m *Machine) countBoot() error {
	file, err := os.OpenFile(m.Dir.BootsFile(m.Name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, time.Now().Format(time.RFC3339Nano))
	return errors.Join(err, file.Close())
}

// watch clears up after a boot. The kernel reports a reboot of a PID namespace as death by SIGHUP.
func (m *Machine) watch(cmd *exec.Cmd, ended *boot) {
	log.Printf("%s is down: %v", m.Name, cmd.Wait())
	m.mutex.Lock()
	defer m.mutex.Unlock()
	defer close(ended.ended)
	_ = os.Remove(m.Dir.NodePIDFile(m.Name))
	_ = run.Program("ip", "link", "delete", m.Name) // it may have gone with its namespace
	m.running = nil
	if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGHUP {
		m.powered = false
	}
	if err := run.Steps(m.Cgroups.Remove, m.bootIfDue); err != nil {
		log.Print(err)
	}
}

// Nsenter is the command line that runs argv as root on a running node.
func Nsenter(dir site.Dir, name string, argv []string) ([]string, error) {
	pid, err := os.ReadFile(dir.NodePIDFile(name))
	if err != nil || len(pid) == 0 {
		return nil, fmt.Errorf("the lab has no running node %q", name)
	}
	return append([]string{"nsenter", "--target", string(pid), "--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--"}, argv...), nil
}

// RootEnv is the environment for Nsenter's command.
func RootEnv() []string {
	return []string{"PATH=" + site.SystemPath, "HOME=/root", "LANG=C.UTF-8", "TERM=" + os.Getenv("TERM")}
}
