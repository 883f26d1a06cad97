package cmdline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"rhel-upgrade/pkg/internal/common/noderesult"
)

// interrupts ends a context at the first Ctrl-C, and the process at the second.
type interrupts struct {
	interrupt func()
	// softly has the signals that ask for a safe stop however often they come.
	softly     chan os.Signal
	BeforeExit atomic.Pointer[func()]
}

type interruptsKey struct{}

func InterruptsOf(ctx context.Context) *interrupts { return ctx.Value(interruptsKey{}).(*interrupts) }

func interruptible(stderr io.Writer) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	in := &interrupts{interrupt: func() { cancel(noderesult.ErrInterrupted) }, softly: make(chan os.Signal, 4)}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		if _, open := <-signals; !open {
			return
		}
		in.interrupt()
		if _, open := <-signals; open {
			if beforeExit := in.BeforeExit.Load(); beforeExit != nil {
				(*beforeExit)()
			}
			fmt.Fprintln(stderr, "\nerror: interrupted again; run the same command to finish what was begun")
			os.Exit(ExitFailed)
		}
	}()
	go func() {
		for received := range in.softly {
			if received == syscall.SIGHUP { // a SIGPIPE may be any socket's
				in.interrupt()
			}
		}
	}()
	return context.WithValue(ctx, interruptsKey{}, in), func() {
		for _, channel := range []chan os.Signal{signals, in.softly} {
			signal.Stop(channel)
			close(channel)
		}
	}
}

// Interrupt counts as one Ctrl-C.
func (in *interrupts) Interrupt() { in.interrupt() }

// OutlastReader makes a hang-up, or the closing of the pipe that out writes to, count as one Ctrl-C.
func (in *interrupts) OutlastReader(out io.Writer) io.Writer {
	signal.Notify(in.softly, syscall.SIGPIPE)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(in.softly, syscall.SIGHUP)
	}
	return watchedPipe{out, in.interrupt}
}

type watchedPipe struct {
	out    io.Writer
	closed func()
}

func (p watchedPipe) Write(data []byte) (int, error) {
	written, err := p.out.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		p.closed()
	}
	return written, err
}
