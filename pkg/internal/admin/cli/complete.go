package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/snapshot"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/cmdline"
)

const (
	// completeWord is what the shells' scripts put before the line. No command is run, whatever the line says.
	completeWord = "__complete"
	// completionPatience is how long a shell is kept waiting for the cluster.
	completionPatience = 4 * time.Second
)

// fixedValues are by option.
var fixedValues = map[string][]string{
	"reboot":          {"always", "if-needed", "never"},
	"until":           lifecycle.Steps[1:],
	"ssh":             {"builtin", "system"},
	"severity":        agent.Severities,
	"alert-severity":  {"critical", "warning", "info"},
	"alerts":          {"cluster"},
	"count-alerts":    {"tenants", "silenced"},
	"allow-downgrade": {"glibc", "dbus", "selinux-policy"},
}

// complete offers what the last word could become. With no offer, the shell falls back to file names.
func complete(app *cli.App, words []string) (offers []string) {
	current := words[len(words)-1]
	line := cmdline.Parse(app, words[:len(words)-1])
	var choices []string
	var kept string
	option, _, joined := strings.Cut(current, "=")
	switch awaited := awaitingValue(line); {
	case awaited != "":
		kept, choices = current[:strings.LastIndex(current, ",")+1], valuesOf(line, awaited)
	case strings.HasPrefix(current, "-") && joined:
		kept, choices = current[:strings.LastIndexAny(current, "=,")+1], valuesOf(line, strings.TrimLeft(option, "-"))
	case strings.HasPrefix(current, "-"):
		for _, flag := range line.Command.VisibleFlags() {
			choices = append(choices, "--"+flag.Names()[0])
		}
	default:
		for _, command := range (&cli.Command{Subcommands: line.Choices}).VisibleCommands() {
			choices = append(choices, command.Name)
		}
	}
	for _, choice := range choices {
		if strings.HasPrefix(kept+choice, current) {
			offers = append(offers, kept+choice)
		}
	}
	slices.Sort(offers)
	return offers
}

// awaitingValue is the option that the line ends with, if it needs a value.
func awaitingValue(line *cmdline.Line) string {
	if len(line.Options) == 0 {
		return ""
	}
	last := line.Options[len(line.Options)-1]
	if last.HasValue || !line.TakesValue(last.Name) {
		return ""
	}
	return last.Name
}

func valuesOf(line *cmdline.Line, option string) []string {
	switch option {
	case "output", "o":
		return cmdline.Formats(strings.Join(line.Words, " "))
	case "node", "pool":
		return namesInCluster(line, option)
	}
	return fixedValues[option]
}

// namesInCluster says nothing of an error, which would land in the middle of the admin's line.
func namesInCluster(line *cmdline.Line, option string) (names []string) {
	config, err := restConfig(line.Value)
	if err != nil {
		return nil
	}
	live, err := snapshot.NewLive(config)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), completionPatience)
	defer cancel()
	cluster, err := live.Read(ctx)
	if err != nil {
		return nil
	}
	if option == "pool" {
		for _, pool := range cluster.Pools {
			names = append(names, pool.Name)
		}
		return names
	}
	takesAnyNode := slices.Contains([]string{"status", "gate", "verify"}, line.Command.Name)
	for i, node := range cluster.Nodes {
		if takesAnyNode || gate.OSOf(&cluster.Nodes[i]) == gate.RHEL {
			names = append(names, node.Name)
		}
	}
	return names
}
