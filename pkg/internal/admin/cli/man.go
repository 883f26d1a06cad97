package cli

import (
	_ "embed"
	"slices"
	"strings"
	"text/template"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/cmdline"
)

//go:embed man.roff
var manTemplate string

// roff keeps text from being read as requests, and a dash from becoming a hyphen that no shell takes.
var roff = strings.NewReplacer(`\`, `\e`, "-", `\-`, "\n", " ", "'", `\(aq`)

type manEntry struct {
	Heading, Text string
	// Examples are a command's, and Commands those that have an option.
	Examples, Commands []string
}

type manGroup struct {
	Name    string
	Options []*manEntry
}

func manCommand() *cli.Command {
	return &cli.Command{Name: "man", Hidden: true, Action: func(c *cli.Context) error {
		functions := template.FuncMap{"roff": roff.Replace, "join": strings.Join}
		page := template.Must(template.New("").Funcs(functions).Parse(manTemplate))
		app := newApp("rhel-upgrade")
		return page.Execute(c.App.Writer, map[string]any{"Version": app.Version, "Commands": manCommands(app), "Groups": manOptions(app)})
	}}
}

func manCommands(app *cli.App) (entries []manEntry) {
	for words, command := range cmdline.Leaves(app.VisibleCommands()) {
		if !command.Hidden {
			text, examples := cmdline.SplitDescription(command.Description)
			entries = append(entries, manEntry{Heading: words, Text: sentence(command.Usage) + " " + text, Examples: examples})
		}
	}
	return entries
}

// manOptions has each option once, with the commands that take it in that sense.
func manOptions(app *cli.App) (groups []*manGroup) {
	seen := map[string]*manEntry{}
	for words, command := range cmdline.Leaves(app.VisibleCommands()) {
		if command.Hidden {
			continue
		}
		for _, flag := range command.VisibleFlags() {
			if seen[flag.String()] == nil {
				form, usage := cmdline.DescribeFlag(flag)
				seen[flag.String()] = &manEntry{Heading: form, Text: sentence(usage)}
				groups = addToGroup(groups, flag.(cli.CategorizableFlag).GetCategory(), seen[flag.String()])
			}
			seen[flag.String()].Commands = append(seen[flag.String()].Commands, words)
		}
	}
	slices.SortFunc(groups, func(a, b *manGroup) int { return strings.Compare(a.Name, b.Name) })
	for _, group := range groups {
		slices.SortStableFunc(group.Options, func(a, b *manEntry) int { return strings.Compare(a.Heading, b.Heading) })
	}
	return groups
}

func addToGroup(groups []*manGroup, name string, option *manEntry) []*manGroup {
	for _, group := range groups {
		if group.Name == name {
			group.Options = append(group.Options, option)
			return groups
		}
	}
	return append(groups, &manGroup{Name: name, Options: []*manEntry{option}})
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }
