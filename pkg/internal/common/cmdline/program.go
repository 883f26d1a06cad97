// Package cmdline is what the two programs share of the command line: exit codes and options.
// It needs no Kubernetes client, which keeps the program that is sent to hosts small.
package cmdline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/buildinfo"
	"rhel-upgrade/pkg/internal/common/problem"
)

// The exit codes.
const (
	exitDone   = 0
	ExitFailed = 1
	ExitUsage  = 2
	ExitNo     = 3
)

// Exit ends a command with a code. Without an error, the command has said all there is to say.
type Exit struct {
	Code int
	Err  error
}

func (e Exit) Error() string { return fmt.Sprint(e.Err) }

func ExitOf(err error) Exit {
	if end, chosen := errors.AsType[Exit](err); chosen || err == nil {
		return end
	}
	return Exit{Code: ExitFailed, Err: err}
}

func Usage(format string, args ...any) error {
	return Exit{Code: ExitUsage, Err: fmt.Errorf(format, args...)}
}

const typedKey = "typed"

// Typed is the command line as the admin gave it, without the program's name.
func Typed(c *cli.Context) []string {
	words, _ := c.App.Metadata[typedKey].([]string)
	return slices.Clone(words)
}

// Run runs a command line, the program's name included, and returns its exit code.
func Run(app *cli.App, args []string, stdout, stderr io.Writer) int {
	ctx, stop := interruptible(stderr)
	defer stop()
	end := ExitOf(RunWithin(ctx, app, args, stdout, stderr))
	if end.Err != nil {
		described := problem.From(end.Err)
		fmt.Fprintln(stderr, "error:", described.Cause)
		if described.Next != "" {
			fmt.Fprintln(stderr, "next: ", described.Next)
		}
	}
	return end.Code
}

// RunWithin is for a command that runs others. It leaves their errors to the caller.
func RunWithin(ctx context.Context, app *cli.App, args []string, stdout, stderr io.Writer) error {
	app.Writer, app.ErrWriter, app.Metadata = stdout, stderr, map[string]any{typedKey: args[1:]}
	line := Parse(app, args[1:])
	ordered, err := line.ordered()
	if err != nil {
		return err
	}
	if line.wantsShortHelp() {
		line.writeShortHelp(stdout)
		return nil
	}
	return app.RunContext(ctx, slices.Concat(args[:1], ordered))
}

// An option that repeats is listed once, not as "--node NAME [ --node NAME ]".
func init() {
	repetition, describe := regexp.MustCompile(` \[ -[^\t]* \]\t`), cli.FlagStringer
	cli.FlagStringer = func(flag cli.Flag) string { return repetition.ReplaceAllString(describe(flag), " ...\t") }
}

// NewProgram completes an app that has its commands and its help.
func NewProgram(app *cli.App) *cli.App {
	cli.VersionPrinter = func(c *cli.Context) { fmt.Fprintln(c.App.Writer, "rhel-upgrade", c.App.Version) }
	app.Name, app.Version, app.DisableSliceFlagSeparator = "rhel-upgrade", buildinfo.String(), true
	app.ExitErrHandler, app.OnUsageError = func(*cli.Context, error) {}, usageError
	prepare("", app.Commands)
	return app
}

// otherFormats are those that some commands have beside text and JSON.
var otherFormats = map[string][]string{
	"status":      {"wide", "prometheus"},
	"gate":        {"wide"},
	"plan":        {"html"},
	"history":     {"html"},
	"errata":      {"csv", "prometheus", "html"},
	"host errata": {"csv", "prometheus"},
}

// Formats are what -o takes, for the command of those words.
func Formats(words string) []string { return append([]string{"text", "json"}, otherFormats[words]...) }

// prepare gives every command the options that all share, and one way of refusing a bad command line.
func prepare(parent string, commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError = usageError
		prepare(parent+command.Name+" ", command.Subcommands)
		if command.Action == nil {
			continue
		}
		command.HideHelpCommand = true
		formats := Formats(parent + command.Name)
		choices := strings.Join(formats[:len(formats)-1], ", ") + " or " + formats[len(formats)-1]
		command.Flags = append(command.Flags, &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "print results as `FORMAT`: " + choices, Value: "text"})
		command.Before = func(c *cli.Context) error {
			if c.Args().Present() {
				return Usage("unexpected argument %q; nodes are named with --node (see %s --help)", c.Args().First(), c.Command.HelpName)
			}
			if !slices.Contains(formats, Output(c)) {
				return Usage("-o takes %s, not %q", choices, c.String("output"))
			}
			return nil
		}
	}
}

func Output(c *cli.Context) string { return strings.ToLower(c.String("output")) }

func usageError(c *cli.Context, err error, _ bool) error {
	return Usage("%w (see %s --help)", err, c.Command.HelpName)
}
