package cli

import (
	"strings"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/labels"

	"rhel-upgrade/pkg/internal/admin/inventory"
	"rhel-upgrade/pkg/internal/admin/remote"
	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/common/cmdline"
)

func selectionFlags() []cli.Flag {
	const category = "Nodes"
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "node", Usage: "the node `NAME`"},
		&cli.StringSliceFlag{Name: "pool", Usage: "the RHEL workers of the machine config pool `NAME`"},
		&cli.BoolFlag{Name: "all", Usage: "every RHEL worker", DisableDefaultText: true},
		&cli.StringFlag{Category: category, Name: "selector", Aliases: []string{"l"}, Usage: "the RHEL workers whose labels match `SELECTOR`"},
		&cli.StringFlag{Category: category, Name: "inventory", Aliases: []string{"i"}, Usage: "the group workers of the Ansible `INVENTORY`, with its SSH settings"},
	}
}

func selection(c *cli.Context, ssh remote.Settings) (s rollout.Selection, err error) {
	s = rollout.Selection{Nodes: cmdline.CommaList(c, "node"), Pools: cmdline.CommaList(c, "pool"), All: c.Bool("all"), CoreOS: c.Bool("include-coreos"), SSH: ssh}
	// An empty value is usually an unset variable in a script, and must not widen the choice.
	if c.IsSet("node") && s.Nodes == nil || c.IsSet("pool") && s.Pools == nil || c.IsSet("selector") && strings.TrimSpace(c.String("selector")) == "" {
		return s, cmdline.Usage("--node, --pool and --selector need a value that is not empty")
	}
	if c.IsSet("selector") {
		if s.Labels, err = labels.Parse(c.String("selector")); err != nil {
			return s, cmdline.Usage("--selector: %w", err)
		}
	}
	matching := s.All || s.Pools != nil || s.Labels != nil
	switch {
	case c.IsSet("inventory") && (matching || s.Nodes != nil || ssh.Host != ""):
		return s, cmdline.Usage("--inventory names the hosts itself; leave out --node, --pool, --all, --selector and --ssh-host")
	case matching && s.Nodes != nil:
		return s, cmdline.Usage("use either --node, or --pool, --all and --selector")
	case ssh.Host != "" && (matching || len(s.Nodes) > 1):
		return s, cmdline.Usage("--ssh-host is the address of one node; give others theirs in ~/.ssh/config or an inventory")
	case c.IsSet("inventory"):
		hosts, err := inventory.Read(c.Context, c.String("inventory"), ssh)
		if err != nil {
			return s, cmdline.Exit{Code: cmdline.ExitUsage, Err: err}
		}
		for _, host := range hosts {
			s.Hosts = append(s.Hosts, rollout.Target{Host: host.Name, SSH: host.SSH})
		}
	case ssh.Host != "" && s.Nodes == nil:
		s.Hosts = []rollout.Target{{Host: ssh.Host, SSH: ssh}}
	case !matching && s.Nodes == nil:
		return s, cmdline.Usage("name the nodes with --node, --pool, --all, --selector or --inventory (see %s --help)", c.Command.HelpName)
	}
	return s, nil
}
