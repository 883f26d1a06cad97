package cmdline

import (
	"strings"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
)

func Toggle(category, name, usage string) cli.Flag {
	return &cli.BoolFlag{Category: category, Name: name, Usage: usage, DisableDefaultText: true}
}

// CommaList reads a flag that repeats and also takes commas.
func CommaList(c *cli.Context, name string) []string {
	var items []string
	for _, value := range c.StringSlice(name) {
		items = append(items, Items(value)...)
	}
	return items
}

// Items are those of one value of such a flag.
func Items(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == '\r' || r == '\n' })
}

func DryRunFlag() cli.Flag { return Toggle("", "dry-run", "show the plan and change nothing") }

func InstallTimeoutFlag() cli.Flag {
	return &cli.DurationFlag{
		Category: TimeCategory, Name: "install-timeout", Value: hoststate.DefaultInstallTimeout, Usage: "stop waiting for an install after `DURATION`; one that runs at boot is ended then",
	}
}

func InstallTimeout(c *cli.Context) (hoststate.Timeout, error) {
	if c.IsSet("install-timeout") && c.Duration("install-timeout") <= 0 {
		return 0, ErrNoTime
	}
	return hoststate.Timeout(c.Duration("install-timeout")), nil
}

var ErrNoTime = Usage("a timeout must be longer than zero")

// Groups of options in the help. Those that most runs need have none, and so come first.
const (
	RollbackCategory = "Rollback"
	TimeCategory     = "Time limits"
)

// WayBackFlags are for the commands that stage.
func WayBackFlags() []cli.Flag {
	return []cli.Flag{
		Toggle(RollbackCategory, "require-rollback", "refuse a node that could not be rolled back"),
		Toggle(RollbackCategory, "no-rollback", "do not fetch and keep the packages that are replaced"),
	}
}

func RollbackOptions(c *cli.Context) (agent.RollbackOptions, error) {
	options := agent.RollbackOptions{
		Require: c.Bool("require-rollback"), Forgo: c.Bool("no-rollback"), OnFailure: c.Bool("rollback-on-failure"), AllowDowngrade: CommaList(c, "allow-downgrade"),
	}
	if options.Forgo && (options.Require || options.OnFailure) {
		return options, Usage("--no-rollback keeps nothing to go back to; leave out either it or --require-rollback and --rollback-on-failure")
	}
	return options, nil
}
