package cli

import (
	"cmp"
	"slices"

	"github.com/urfave/cli/v2"
	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/activity"
	"rhel-upgrade/pkg/internal/admin/remote"
	"rhel-upgrade/pkg/internal/admin/report"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/problem"
)

func stopCommand() *cli.Command {
	return &cli.Command{
		Name: "stop", Usage: "have the runs that are under way start no more of some nodes",
		Description: cmdline.Described("Works from any machine, as one Ctrl-C does, and needs no SSH. Later runs are not affected.",
			"rhel-upgrade stop --all --reason 'storage is degraded'"),
		Flags:  slices.Concat(selectionFlags(), clusterFlags(), []cli.Flag{&cli.StringFlag{Name: "reason", Usage: "have the runs that are stopped show `TEXT`"}}),
		Action: stop,
	}
}

func stop(c *cli.Context) error {
	chosen, selectionErr := selection(c, remote.Settings{})
	by, authorErr := cmdline.Author(c, agent.PackageOptions{})
	if err := cmp.Or(selectionErr, authorErr); err != nil {
		return err
	}
	_, client, err := connect(c)
	if err != nil {
		return err
	}
	snapshot, err := client.Snapshot(c.Context)
	if err != nil {
		return err
	}
	targets, err := chosen.Targets(snapshot)
	if err != nil {
		return refusalOf(err)
	}
	var names []string
	for _, target := range targets {
		name := nodeCalled(snapshot, target.Node, target.Host, target.SSH.Host)
		if name == "" {
			return cmdline.Exit{Code: cmdline.ExitNo, Err: problem.New("nothing was stopped, as no node has the name or address %q", cmp.Or(target.Node, target.Host)).Then("choose the nodes with --pool or --all")}
		}
		names = append(names, name)
	}
	by.User, _ = client.User(c.Context) // the request goes without
	stopping, err := activity.Stop(c.Context, client, names, by)
	if err != nil {
		return err
	}
	if cmdline.Output(c) == "json" {
		return layout.JSON(c.App.Writer, struct {
			SchemaVersion int `json:"schemaVersion"`
			*activity.Stopping
		}{1, stopping})
	}
	return report.Stopping(c.App.Writer, stopping)
}

// nodeCalled has to do without SSH, by which the other commands find an inventory's nodes.
func nodeCalled(snapshot *gate.Snapshot, names ...string) string {
	for _, node := range snapshot.Nodes {
		if slices.Contains(names, node.Name) || slices.ContainsFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Address != "" && slices.Contains(names, a.Address) }) {
			return node.Name
		}
	}
	return ""
}
