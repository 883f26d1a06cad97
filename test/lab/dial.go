package lab

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Dial connects to an IP address and port from inside the lab's network.
func (l *Lab) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	// A name would be resolved, and perhaps dialled, on other threads, outside the lab.
	if host, _, _ := net.SplitHostPort(address); net.ParseIP(host) == nil {
		return nil, &net.AddrError{Err: "the lab dials only IP addresses", Addr: address}
	}
	inside, err := os.Open(l.info.Proc("ns/net"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = inside.Close() }()

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	outside, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return nil, err
	}
	defer func() { _ = outside.Close() }()
	if err := unix.Setns(int(inside.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, errors.Join(errors.New("entering the lab's network"), err)
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err := unix.Setns(int(outside.Fd()), unix.CLONE_NEWNET); err != nil {
		panic("lab: a thread cannot leave the lab's network: " + err.Error())
	}
	return conn, err
}

func noProxy(*http.Request) (*url.URL, error) { return nil, nil }
