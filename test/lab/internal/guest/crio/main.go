// Command crio stands in for CRI-O: it runs containerd and answers for it under CRI-O's name.
package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// version is set for each RPM, at link time.
var version string

const (
	// The kubelet takes a socket named crio.sock for the real CRI-O and asks it for more than the CRI.
	criSocket        = "/run/crio/cri.sock"
	containerdSocket = "/run/containerd/containerd.sock"
	preloadArchive   = "/usr/share/lab/images.tar"
	preloadMarker    = "/var/lib/containerd/preloaded"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 {
		if os.Args[1] != "--version" && os.Args[1] != "version" {
			log.Fatal("the lab's crio takes only --version")
		}
		fmt.Println("crio version", version)
		return
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	runtime.LockOSThread() // Pdeathsig follows the thread
	notifySocket := os.Getenv("NOTIFY_SOCKET")
	_ = os.Unsetenv("NOTIFY_SOCKET")
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // a reload, with nothing to read again

	containerd := exec.Command("/usr/bin/containerd")
	containerd.Stdout, containerd.Stderr = os.Stdout, os.Stderr
	containerd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := containerd.Start(); err != nil {
		return err
	}
	exited, failed := make(chan error, 1), make(chan error, 1)
	go func() { exited <- containerd.Wait() }()
	go func() { failed <- serve(notifySocket) }()
	select {
	case <-stop:
		_ = os.Remove(criSocket)
		_ = containerd.Process.Signal(syscall.SIGTERM)
		<-exited
		return nil
	case err := <-exited:
		return errors.Join(errors.New("containerd exited"), err)
	case err := <-failed:
		return err
	}
}

func serve(notifySocket string) error {
	backend := newBackend()
	for !answers(backend) {
		time.Sleep(20 * time.Millisecond)
	}
	if err := preload(); err != nil {
		return err
	}
	_ = os.Remove(criSocket)
	if err := os.MkdirAll(filepath.Dir(criSocket), 0o700); err != nil {
		return err
	}
	listener, err := net.Listen("unix", criSocket)
	if err != nil {
		return err
	}
	if notifySocket != "" {
		conn, err := net.Dial("unixgram", notifySocket)
		if err != nil {
			return err
		}
		_, err = conn.Write([]byte("READY=1"))
		if err := errors.Join(err, conn.Close()); err != nil {
			return err
		}
	}
	return newFrontend(backend).Serve(listener)
}

// preload fills the store at the first boot, so that the lab's own pods cause no registry traffic.
func preload() error {
	if _, err := os.Stat(preloadMarker); err == nil {
		return nil
	}
	if out, err := exec.Command("ctr", "--namespace", "k8s.io", "images", "import", preloadArchive).CombinedOutput(); err != nil {
		return fmt.Errorf("preloading images: %w: %s", err, out)
	}
	return os.WriteFile(preloadMarker, nil, 0o644)
}
