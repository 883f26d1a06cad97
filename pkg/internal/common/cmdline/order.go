package cmdline

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

const completionFlag = "--generate-bash-completion"

var programFlags = []string{"-h", "--help", "-v", "--version", completionFlag}

// commandFirst moves the command's words in front of the options, and supplies the first command if there are none.
func commandFirst(app *cli.App, args []string) ([]string, error) {
	takesValue := map[string]bool{}
	collectFlags(app.Commands, takesValue)
	var words, rest []string
	var unknown string
	choices, command := app.Commands, app.Commands[0]
	for i := 1; i < len(args); i++ {
		arg := args[i]
		index := slices.IndexFunc(choices, func(c *cli.Command) bool { return c.Name == arg })
		switch {
		case strings.HasPrefix(arg, "-"):
			if format, joined := strings.CutPrefix(arg, "-o"); joined && (format == "json" || format == "wide" || format == "prometheus") {
				arg = "-o=" + format // as oc takes it
			}
			rest = append(rest, arg)
			name, _, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
			needsValue, known := takesValue[name]
			if !known && !slices.Contains(programFlags, arg) && args[len(args)-1] != completionFlag {
				unknown = cmp.Or(unknown, strings.Split(arg, "=")[0])
			}
			if needsValue && !joined && i+1 < len(args) {
				i++
				rest = append(rest, args[i])
			}
		case index >= 0:
			words, command, choices = append(words, arg), choices[index], choices[index].Subcommands
		case arg == "help" && len(words) == 0:
			rest = append(rest, "--help")
		case arg == "version" && len(choices) > 0:
			return []string{args[0], "--version"}, nil
		case len(choices) > 0 && unknown == "": // or it may be that option's value
			names := []string{"help", "version"}
			for _, choice := range (&cli.Command{Subcommands: choices}).VisibleCommands() {
				names = append(names, choice.Name)
			}
			return nil, Usage("%q is not a command%s (see %s --help)", arg, cmp.Or(Suggest(arg, "", names), "; nodes are named with --node"), strings.Join(append([]string{app.HelpName}, words...), " "))
		default:
			rest = append(rest, arg)
		}
	}
	if unknown != "" {
		own := map[string]bool{"help": false, "version": false}
		collectFlags([]*cli.Command{command}, own)
		return nil, Usage("there is no option %s%s (see %s --help)", unknown, Suggest(strings.TrimLeft(unknown, "-"), "--", slices.Collect(maps.Keys(own))),
			strings.Join(append([]string{app.HelpName}, words...), " "))
	}
	aboutProgram := len(rest) == 1 && slices.Contains(programFlags, rest[0])
	switch {
	case len(words) == 0 && len(rest) == 0:
		return nil, Usage("name the nodes to upgrade with --node, --pool or --all, or see them with: %s status (more in --help)", app.HelpName)
	case len(words) == 0 && !aboutProgram:
		words = []string{command.Name}
	case len(words) > 0 && len(choices) > 0 && !aboutProgram:
		return nil, Usage("%s needs a command (see %s %s --help)", words[0], app.HelpName, words[0])
	}
	return slices.Concat(args[:1], words, rest), nil
}

func collectFlags(commands []*cli.Command, takesValue map[string]bool) {
	for _, command := range commands {
		collectFlags(command.Subcommands, takesValue)
		for _, flag := range command.Flags {
			for _, name := range flag.Names() {
				takesValue[name] = flag.(cli.DocGenerationFlag).TakesValue()
			}
		}
	}
}
