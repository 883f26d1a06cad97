// Package lab starts a test cluster with package-based workers and injects faults into it.
// See docs/lab.md.
package lab

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"rhel-upgrade/test/lab/internal/node"
	"rhel-upgrade/test/lab/internal/site"
)

// Options say what lab to start.
type Options struct {
	Binary         string // path of bin/lab
	Dir            string // state directory, empty or absent; Down removes it. Default: a new temporary one
	Nodes          int    // RHEL workers; default 2
	Scenario       string // default Skew
	MaxUnavailable int    // of the worker pool; default 1
	// RealMCD and RealMCC are the operator's own binaries, to run in place of the stand-in's. Default: REAL_MCD and REAL_MCC.
	RealMCD, RealMCC string
}

// Lab is a running lab. Its methods may be called concurrently.
type Lab struct {
	binary string
	dir    site.Dir
	info   site.Info
	real   site.RealMCO
	config *rest.Config
	down   func() error
}

// Up starts a lab and returns once its scenario holds. ctx bounds only the start;
// the lab lasts until Down, or until this process ends.
func Up(ctx context.Context, o Options) (*Lab, error) {
	programs, err := site.RealMCO{Daemon: o.RealMCD, Controller: o.RealMCC}.Resolve()
	shape := site.Shape{Nodes: cmp.Or(o.Nodes, 2), Scenario: cmp.Or(o.Scenario, Skew), MaxUnavailable: cmp.Or(o.MaxUnavailable, 1), Real: programs}
	if err := errors.Join(err, shape.Check()); err != nil {
		return nil, err
	}
	binary, err := filepath.Abs(o.Binary)
	if err != nil {
		return nil, err
	}
	if o.Dir == "" {
		if o.Dir, err = os.MkdirTemp("", "lab-"); err != nil {
			return nil, err
		}
		defer os.Remove(o.Dir) // succeeds only if the lab never got as far as using it
	}
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	l := &Lab{binary: binary, dir: site.Dir(dir), real: programs}
	if err := l.serve(ctx, shape); err != nil {
		return nil, err
	}
	if l.info, err = l.dir.Info(); err == nil && shape.Scenario != Hosts {
		l.config, err = clientcmd.BuildConfigFromFlags("", l.Kubeconfig())
	}
	if err != nil {
		return nil, errors.Join(err, l.Down())
	}
	return l, nil
}

// Attach returns the lab that lab up has started in a directory, to give it orders.
func Attach(dir string) (*Lab, error) {
	info, err := site.Dir(dir).Info()
	return &Lab{dir: site.Dir(dir), info: info}, err
}

// serve runs `lab serve`, which removes the lab when its standard input closes.
func (l *Lab) serve(ctx context.Context, shape site.Shape) error {
	cmd := exec.Command(l.binary, append([]string{"serve", "--dir", string(l.dir)}, shape.Flags()...)...)
	// A signal to the test's process group must not cut the clean-up short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var log bytes.Buffer
	cmd.Stderr = &log
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting the lab (is bin/lab built?): %w", err)
	}
	l.down = sync.OnceValue(func() error {
		_ = lifeline.Close()
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("lab: %w\n%s", err, &log)
		}
		return nil
	})
	keep := context.AfterFunc(ctx, func() { _ = lifeline.Close() })
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	if !keep() || line != site.ReadyLine {
		return errors.Join(errors.New("the lab did not come up"), ctx.Err(), l.Down())
	}
	return nil
}

// Down ends the lab and removes its state. Calling it again does nothing.
func (l *Lab) Down() error { return l.down() }

// Dir is the state directory; its logs/ holds the output of the control plane and the supervisor.
func (l *Lab) Dir() string { return string(l.dir) }

// Home is the admin's home directory, with .ssh/{config,known_hosts,id_ed25519}.
func (l *Lab) Home() string { return l.dir.Home() }

// Kubeconfig is the path of the admin's kubeconfig, which works only inside the lab.
func (l *Lab) Kubeconfig() string { return l.dir.Kubeconfig() }

// RealMCD reports whether the nodes run the operator's own daemon.
func (l *Lab) RealMCD() bool { return l.real.Daemon != "" }

// NodeIP is a node's address.
func (l *Lab) NodeIP(name string) string { return site.NodeIP(name) }

// Images gives the references of the registry's images.
func (l *Lab) Images() Images { return l.info.Images }

// Command prepares a command of the admin's. Its Process is the command itself, and its Env may be added to.
func (l *Lab) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.binary, append([]string{"enter", "--dir", string(l.dir), "--", name}, args...)...)
	cmd.Env = l.dir.AdminEnv(l.binary)
	return cmd
}

// RESTConfig reaches the API server as the admin, from this process.
func (l *Lab) RESTConfig() *rest.Config {
	config := rest.CopyConfig(l.config)
	config.Host = "https://" + site.GatewayIP + ":6443"
	config.Dial = l.Dial
	config.Proxy = noProxy
	config.QPS = -1
	return config
}

// OnNode prepares a command that runs as root on a node, without SSH. It fails if the node is off.
func (l *Lab) OnNode(ctx context.Context, name string, argv ...string) *exec.Cmd {
	entering, off := node.Nsenter(l.dir, name, argv)
	if off != nil {
		return &exec.Cmd{Args: argv, Err: off}
	}
	cmd := exec.CommandContext(ctx, entering[0], entering[1:]...)
	cmd.Env = node.RootEnv()
	// nsenter forks, so cancelling has to end the whole group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// NodePath is where this process finds a file on a node's disk, even while the node is off.
// Links among the parents are resolved as the node would; /run and what the node itself mounts are not there.
func (l *Lab) NodePath(node, path string) string {
	return filepath.Join(must(securejoin.SecureJoin(l.info.Proc("root")+l.dir.NodeRoot(node), filepath.Dir(path))), filepath.Base(path))
}

// Boots counts a node's boots, from the one in which the workload started. It panics for a node that the lab does not have.
func (l *Lab) Boots(node string) int {
	return bytes.Count(must(os.ReadFile(l.dir.BootsFile(node))), []byte("\n"))
}

// Logins counts the SSH logins to a node, in all its boots.
func (l *Lab) Logins(ctx context.Context, node string) (int, error) {
	journal, err := l.OnNode(ctx, node, "sh", "-ec", "journalctl --sync; journalctl -u ssh -o cat").Output()
	return bytes.Count(journal, []byte("Accepted ")), err
}

// must is for questions whose wrong answer would let a test pass.
func must[T any](value T, err error) T {
	if err != nil {
		panic("lab: " + err.Error())
	}
	return value
}
