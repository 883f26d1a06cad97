package cmdline

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

var programFlags = []string{"-h", "--help", "-v", "--version"}

// Line is a command line taken apart. Options may stand before, between or after the command's words.
type Line struct {
	app *cli.App
	// Command is the program's first until the words name another. Choices are the words that may follow.
	Command *cli.Command
	Choices []*cli.Command
	Words   []string
	Options []Option
	// rest is all but the words, in its order.
	rest []string
	// stray is the first word that stands where a command should, and is none.
	stray string
}

// Option is one as it was typed.
type Option struct {
	// Typed has the dashes, and Name has not.
	Typed, Name string
	Value       string
	HasValue    bool
}

// Parse refuses nothing, so that completion can use it on half a line.
func Parse(app *cli.App, args []string) *Line {
	line := &Line{app: app, Command: app.Commands[0], Choices: app.Commands}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		index := slices.IndexFunc(line.Choices, func(c *cli.Command) bool { return c.Name == arg })
		switch {
		case strings.HasPrefix(arg, "-"):
			i += line.addOption(arg, args[i+1:])
		case index >= 0:
			line.Command = line.Choices[index]
			line.Words, line.Choices = append(line.Words, arg), line.Command.Subcommands
		case arg == "help" && len(line.Words) == 0:
			line.rest = append(line.rest, "--help")
		case len(line.Choices) > 0:
			line.stray = cmp.Or(line.stray, arg)
		default:
			line.rest = append(line.rest, arg)
		}
	}
	return line
}

// addOption returns how many of the following words it has taken for its value.
func (l *Line) addOption(arg string, following []string) (taken int) {
	if format, joined := strings.CutPrefix(arg, "-o"); joined && (format == "json" || format == "wide" || format == "prometheus") {
		arg = "-o=" + format // as oc takes it
	}
	var option Option
	option.Typed, option.Value, option.HasValue = strings.Cut(arg, "=")
	option.Name = strings.TrimLeft(option.Typed, "-")
	l.rest = append(l.rest, arg)
	if !option.HasValue && len(following) > 0 && l.TakesValue(option.Name) {
		option.Value, option.HasValue, taken = following[0], true, 1
		l.rest = append(l.rest, option.Value)
	}
	l.Options = append(l.Options, option)
	return taken
}

// TakesValue goes by any command that has the option, as the command may be yet to come.
func (l *Line) TakesValue(name string) bool {
	for _, command := range Leaves(l.app.Commands) {
		if flag := FlagOf(command, name); flag != nil {
			return flag.TakesValue()
		}
	}
	return false
}

// Value is that of an option's last use.
func (l *Line) Value(name string) (value string) {
	for _, option := range l.Options {
		if option.Name == name {
			value = option.Value
		}
	}
	return value
}

// ordered has the command's words in front of the options, and supplies the first command if there are none.
func (l *Line) ordered() ([]string, error) {
	aboutProgram := len(l.rest) == 1 && slices.Contains(programFlags, l.rest[0])
	switch {
	case l.stray == "version":
		return []string{"--version"}, nil
	case l.checkKnown() != nil: // before the stray word, which may be its value
		return nil, l.checkKnown()
	case l.stray != "":
		return nil, l.refuseStray()
	case len(l.Words) == 0 && len(l.rest) == 0:
		return nil, Usage("name the nodes to upgrade with --node, --pool or --all, or see them with: %s status (more in --help)", l.app.HelpName)
	case aboutProgram:
		return slices.Concat(l.Words, l.rest), nil
	case len(l.Words) == 0:
		return slices.Concat([]string{l.Command.Name}, l.rest), l.checkOptions()
	case len(l.Choices) > 0:
		return nil, Usage("%s needs a command%s", l.Words[0], l.seeHelp())
	}
	return slices.Concat(l.Words, l.rest), l.checkOptions()
}

// Leaves are the commands that can be run, by the words that name them.
func Leaves(commands []*cli.Command) iter.Seq2[string, *cli.Command] {
	return func(yield func(string, *cli.Command) bool) {
		for _, command := range commands {
			if command.Action != nil && !yield(command.Name, command) {
				return
			}
			for words, below := range Leaves(command.Subcommands) {
				if !yield(command.Name+" "+words, below) {
					return
				}
			}
		}
	}
}

// FlagOf is nil if the command has no option of that name.
func FlagOf(command *cli.Command, name string) cli.DocGenerationFlag {
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), name) {
			return flag.(cli.DocGenerationFlag)
		}
	}
	return nil
}
