// Package keeper starts, enters and removes labs, from outside their namespaces.
package keeper

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"rhel-upgrade/test/lab/internal/cache"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
	"rhel-upgrade/test/lab/internal/supervisor"
)

// Serve runs a lab, and removes it on a signal or when standard input ends.
// A detached lab needs its standard input only until it has printed site.ReadyLine.
func Serve(dir site.Dir, shape site.Shape, detached bool) (err error) {
	runtime.LockOSThread() // Pdeathsig follows the thread
	syscall.Umask(0o022)
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer cancel()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // whoever read our output may be gone
	go func() {
		if said, _ := io.ReadAll(os.Stdin); !detached || string(said) != site.ReadyLine {
			cancel()
		}
	}()

	plan := supervisor.Plan{Dir: dir, Shape: shape}
	prepared := make(chan error, 1)
	go func() {
		var err error
		plan.Cache, err = cache.Prepare(os.Stderr, shape.Real.Daemon)
		prepared <- err
	}()
	select {
	case err := <-prepared:
		if err != nil {
			return err
		}
	case <-ctx.Done():
		return errors.New("stopped while filling the cache")
	}
	state, err := claim(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, state.remove()) }()
	plan.Cgroups = state.Cgroups
	if err := plan.Cgroups.Create(); err != nil {
		return err
	}
	return supervise(ctx, plan)
}

// supervise runs the supervisor. When that dies, the kernel ends all it started, with their mounts and links.
func supervise(ctx context.Context, plan supervisor.Plan) error {
	input, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	log, err := os.Create(plan.Dir.Path("logs", "supervisor.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, "/proc/self/exe", "supervise")
	cmd.Args[0], cmd.Dir = os.Args[0], "/"
	cmd.Env = []string{"PATH=" + site.SystemPath + ":" + os.Getenv("PATH")}
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), log
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid: true, Pdeathsig: syscall.SIGKILL,
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC | syscall.CLONE_NEWNET,
	}
	cmd.Cancel = func() error {
		defer plan.Cgroups.Thaw()
		return cmd.Process.Kill()
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("the lab needs to make namespaces: %w", err)
	}
	// Held open, the namespace keeps its identity until its guests have been found.
	mounts, err := os.Open("/proc/" + strconv.Itoa(cmd.Process.Pid) + "/ns/mnt")
	if err == nil {
		defer mounts.Close()
		defer endGuests(mounts)
	}
	line, _ := bufio.NewReader(output).ReadString('\n')
	fmt.Print(line)
	err = cmd.Wait()
	if ctx.Err() != nil && line == site.ReadyLine {
		return nil
	}
	text, _ := os.ReadFile(log.Name())
	return fmt.Errorf("the lab's supervisor ended (%w); its log ends:\n%s", err, run.Tail(string(text), 20))
}

// endGuests kills the admin's commands, which share the lab's mount namespace but not its process 1.
func endGuests(mounts *os.File) {
	lab, err := mounts.Stat()
	if ours, _ := os.Stat("/proc/self/ns/mnt"); err != nil || os.SameFile(lab, ours) {
		return
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if theirs, err := os.Stat("/proc/" + entry.Name() + "/ns/mnt"); err == nil && os.SameFile(lab, theirs) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// Up starts a lab that outlives this process, and returns when its scenario holds.
func Up(dir site.Dir, shape site.Shape) error {
	cmd := exec.Command("/proc/self/exe", append([]string{"serve", "--detach", "--dir", string(dir)}, shape.Flags()...)...)
	cmd.Args[0] = os.Args[0]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	// Not our own standard error: a caller that reads that to its end would wait for the lab.
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return err
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if lines.Text()+"\n" == site.ReadyLine {
			_, err := io.WriteString(lifeline, site.ReadyLine)
			return errors.Join(err, lifeline.Close())
		}
		fmt.Fprintln(os.Stderr, lines.Text())
	}
	return fmt.Errorf("the lab did not come up: %w", cmd.Wait())
}
