package cmdline

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

func (l *Line) seeHelp() string {
	return " (see " + strings.Join(append([]string{l.app.HelpName}, l.Words...), " ") + " --help)"
}

func (l *Line) refuseStray() error {
	names := []string{"help", "version"}
	for _, choice := range (&cli.Command{Subcommands: l.Choices}).VisibleCommands() {
		names = append(names, choice.Name)
	}
	return Usage("%q is not a command%s%s", l.stray, cmp.Or(Suggest(l.stray, "", names), "; nodes are named with --node"), l.seeHelp())
}

// commandsWith are those that have an option.
func (l *Line) commandsWith(name string) (names []string) {
	for words, command := range Leaves(l.app.Commands) {
		if FlagOf(command, name) != nil {
			names = append(names, words)
		}
	}
	return names
}

// checkKnown refuses an option that no command has.
func (l *Line) checkKnown() error {
	for _, option := range l.Options {
		if l.commandsWith(option.Name) != nil || slices.Contains(programFlags, option.Typed) {
			continue
		}
		own := []string{"help", "version"}
		for _, flag := range l.Command.Flags {
			own = append(own, flag.Names()...)
		}
		return Usage("there is no option %s%s%s", option.Typed, Suggest(option.Name, "--", own), l.seeHelp())
	}
	return nil
}

// checkOptions comes before the flag package, whose messages name neither the remedy nor the option as it was typed.
func (l *Line) checkOptions() error {
	for _, option := range l.Options {
		flag := FlagOf(l.Command, option.Name)
		switch {
		case option.Name == "h" || option.Name == "help":
		case flag == nil:
			others := cmp.Or(strings.Join(l.commandsWith(option.Name), ", "), "no command")
			return Usage("%s has no option %s, which goes with %s%s", l.Command.Name, option.Typed, others, l.seeHelp())
		case flag.TakesValue() && !option.HasValue:
			return Usage("%s needs a value%s", option.Typed, l.seeHelp())
		case option.HasValue && wantedValue(flag, option.Value) != "":
			return Usage("%s takes %s, not %q", option.Typed, wantedValue(flag, option.Value), option.Value)
		}
	}
	return nil
}

// wantedValue is empty if the value is of the option's kind.
func wantedValue(flag cli.Flag, value string) string {
	switch flag.(type) {
	case *cli.DurationFlag:
		if _, err := time.ParseDuration(value); err != nil {
			return "a time with its unit, such as 90s, 20m or 1h30m"
		}
	case *cli.IntFlag:
		if _, err := strconv.ParseInt(value, 0, 0); err != nil {
			return "a whole number"
		}
	case *cli.BoolFlag:
		if _, err := strconv.ParseBool(value); err != nil {
			return "no value, or true or false"
		}
	}
	return ""
}
