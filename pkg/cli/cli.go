// Package cli turns rhel-upgrade's command line into calls.
package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"
	"k8s.io/klog/v2"

	"rhel-upgrade/pkg/internal/buildinfo"
	"rhel-upgrade/pkg/internal/problem"
)

// The exit codes.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
	exitNo     = 3
)

// exit ends a command with a code. Without an error, the command has said all there is to say.
type exit struct {
	code int
	err  error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }

func exitOf(err error) exit {
	if end, chosen := errors.AsType[exit](err); chosen || err == nil {
		return end
	}
	return exit{exitFailed, err}
}

func usage(format string, args ...any) error { return exit{exitUsage, fmt.Errorf(format, args...)} }

// Main runs a command line, the program's name included, and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // client-go would log what it also returns
	app := newApp(args[0])
	app.Writer, app.ErrWriter = stdout, stderr
	ctx, stop := interruptible(stderr)
	defer stop()
	ordered, err := commandFirst(app, args)
	if err == nil {
		err = app.RunContext(ctx, ordered)
	}
	end := exitOf(err)
	if end.err != nil {
		described := problem.From(end.err)
		fmt.Fprintln(stderr, "error:", described.Cause)
		if described.Next != "" {
			fmt.Fprintln(stderr, "next: ", described.Next)
		}
	}
	return end.code
}

func newApp(program string) *cli.App {
	name := "rhel-upgrade"
	if strings.HasPrefix(filepath.Base(program), "oc-") {
		name = "oc rhel-upgrade"
	}
	cli.VersionPrinter = func(c *cli.Context) { fmt.Fprintln(c.App.Writer, "rhel-upgrade", c.App.Version) }
	app := &cli.App{
		Name: "rhel-upgrade", HelpName: name, Version: buildinfo.String(),
		Usage:     "upgrade the package-based RHEL workers of an OpenShift 4 cluster",
		UsageText: name + " --node NAME [options]\n" + name + " COMMAND [options]",
		Description: described("With no command, upgrade is meant. Options may stand before or after the command.\n"+
			"Exit codes: 0 done or yes, 1 failed, 2 wrong usage or unreadable input, 3 no or refused.",
			"rhel-upgrade status", "rhel-upgrade --node rhel-0", "rhel-upgrade upgrade --help"),
		Commands: []*cli.Command{
			upgradeCommand(), planCommand(), stageCommand(), armCommand(), disarmCommand(), stopCommand(), abortCommand(), rollbackCommand(),
			statusCommand(), gateCommand(), historyCommand(), verifyCommand(), repairCommand(), hostCommand(), manCommand(),
		},
		EnableBashCompletion: true, DisableSliceFlagSeparator: true,
		ExitErrHandler: func(*cli.Context, error) {},
		OnUsageError:   usageError,
	}
	prepare(app.Commands)
	return app
}

// prepare gives every command the options that all share, and one way of refusing a bad command line.
func prepare(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError = usageError
		if prepare(command.Subcommands); command.Action == nil {
			continue
		}
		command.HideHelpCommand = true
		command.Flags = append(command.Flags, &cli.StringFlag{
			Name: "output", Aliases: []string{"o"}, Usage: "print results as `FORMAT`: text, json, or for status wide or prometheus", Value: "text",
		})
		command.Before = func(c *cli.Context) error {
			if c.Args().Present() {
				return usage("unexpected argument %q; nodes are named with --node (see %s --help)", c.Args().First(), c.Command.HelpName)
			}
			if format := output(c); format != "text" && format != "json" && (format != "wide" && format != "prometheus" || c.Command.Name != "status") {
				return usage("-o takes text or json, not %q", c.String("output"))
			}
			return nil
		}
	}
}

func output(c *cli.Context) string { return strings.ToLower(c.String("output")) }

func usageError(c *cli.Context, err error, _ bool) error {
	return usage("%w (see %s --help)", err, c.Command.HelpName)
}

func described(text string, examples ...string) string {
	return text + "\n\nExamples:\n\n    " + strings.Join(examples, "\n    ")
}

func manCommand() *cli.Command {
	return &cli.Command{Name: "man", Hidden: true, Action: func(c *cli.Context) error {
		page, err := newApp("rhel-upgrade").ToManWithSection(1)
		fmt.Fprint(c.App.Writer, page)
		return err
	}}
}
