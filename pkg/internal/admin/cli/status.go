package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/activity"
	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/admin/report"
	"rhel-upgrade/pkg/internal/admin/snapshot"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/layout"
)

func judgeFlags(own ...cli.Flag) []cli.Flag {
	return append(append(own,
		&cli.StringFlag{Name: "pool", Usage: "judge only the pool `NAME`"},
		&cli.StringFlag{Name: "from", Usage: "read `PATH` in place of a cluster: oc get output, a must-gather or a saved snapshot; - is standard input"},
	), clusterFlags()...)
}

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show every pool and node, and what is wrong",
		Description: cmdline.Described("Exits 0 whenever it could report.", "rhel-upgrade status", "rhel-upgrade status --from must-gather.local.123 -o wide"),
		Flags: judgeFlags(
			&cli.StringSliceFlag{Name: "node", Usage: "show only the node `NAME`, its pool and what concerns them"},
			&cli.BoolFlag{Name: "watch", Aliases: []string{"w"}, Usage: "show it again at each change", DisableDefaultText: true},
			&cli.StringFlag{Name: "save", Usage: "also write a snapshot with no secrets to `FILE`, for --from"},
		),
		Action: status,
	}
}

func status(c *cli.Context) error {
	var shown []byte
	show := func(s *gate.Snapshot) (done bool, err error) {
		verdict, err := gate.Assess(s, c.String("pool"))
		if err == nil && c.IsSet("node") {
			verdict, err = onlyNodes(verdict, c.String("pool"), cmdline.CommaList(c, "node"))
		}
		if err != nil {
			return false, cmdline.Exit{Code: cmdline.ExitUsage, Err: err}
		}
		verdict.Activity = activity.Of(verdict.Nodes, nodeLeases(c), lease.ThisProcess().Dead)
		var screen bytes.Buffer
		switch cmdline.Output(c) {
		case "json":
			err = layout.JSON(&screen, verdict)
		case "prometheus":
			err = report.Metrics(&screen, verdict, poolVerdicts(s, verdict.Pools), cmp.Or(s.ReadAt, time.Now()))
		default:
			err = report.Status(&screen, verdict, viewOf(c))
		}
		if err != nil || bytes.Equal(screen.Bytes(), shown) {
			return false, err
		}
		text := screen.String()
		if _, rows := terminalSize(c.App.Writer); rows > 0 && c.Bool("watch") && cmdline.Output(c) != "json" {
			text = report.Repaint(text, rows, shown == nil)
		} else if shown != nil {
			text = "\n" + text
		}
		shown = screen.Bytes()
		if _, err = fmt.Fprint(c.App.Writer, text); err == nil && c.IsSet("save") {
			err = snapshot.Save(c.String("save"), s)
		}
		return false, err
	}

	if !c.Bool("watch") {
		s, err := readSnapshot(c)
		if err == nil {
			_, err = show(s)
		}
		return err
	}
	live, err := liveCluster(c, "--watch")
	if err == nil {
		err = live.Follow(c.Context, show)
	}
	if c.Err() != nil && shown != nil {
		return nil
	}
	return err
}

// nodeLeases is nil for a saved cluster, and for an account that may not list them.
func nodeLeases(c *cli.Context) (leases map[string]cluster.NodeLease) {
	if c.IsSet("from") {
		return nil
	}
	_, client, err := connect(c)
	if err == nil {
		leases, err = client.NodeLeases(c.Context)
	}
	if err != nil && !apierrors.IsForbidden(err) && c.Err() == nil {
		fmt.Fprintln(c.App.ErrWriter, "warning: it is unknown which runs are alive:", err)
	}
	return leases
}

func poolVerdicts(s *gate.Snapshot, pools []gate.Pool) map[string]bool {
	passed := map[string]bool{}
	for _, pool := range pools {
		verdict, _ := gate.Assess(s, pool.Name)
		passed[pool.Name] = verdict.Passed
	}
	return passed
}

// onlyNodes leaves the verdict as it is: a part of a cluster cannot pass for the whole.
func onlyNodes(r gate.Report, pool string, names []string) (gate.Report, error) {
	var all, pools []string
	for _, node := range r.Nodes {
		all = append(all, node.Name)
	}
	for i, name := range names {
		at := slices.Index(all, strings.ToLower(name))
		if at < 0 && pool != "" {
			return r, fmt.Errorf("pool %s has no node %q; leave out --pool to look in all of them", pool, name)
		} else if at < 0 {
			return r, fmt.Errorf("there is no node %q%s", name, cmp.Or(cmdline.Suggest(name, "", all), "; status without --node lists them"))
		}
		names[i], pools = all[at], append(pools, r.Nodes[at].Pool)
	}
	if len(names) == 0 {
		return r, errors.New("--node needs a value that is not empty")
	}
	r.Nodes = slices.DeleteFunc(r.Nodes, func(node gate.Node) bool { return !slices.Contains(names, node.Name) })
	r.Pools = slices.DeleteFunc(r.Pools, func(p gate.Pool) bool { return !slices.Contains(pools, p.Name) })
	r.Findings = slices.DeleteFunc(r.Findings, func(f gate.Finding) bool {
		return f.Node != "" && !slices.Contains(names, f.Node) || f.Node == "" && f.Pool != "" && !slices.Contains(pools, f.Pool)
	})
	return r, nil
}

func readSnapshot(c *cli.Context) (*gate.Snapshot, error) {
	if c.IsSet("from") {
		s, err := snapshot.FromPath(c.String("from"))
		if err != nil {
			return nil, cmdline.Exit{Code: cmdline.ExitUsage, Err: err}
		}
		return s, nil
	}
	live, err := liveCluster(c, "")
	if err != nil {
		return nil, err
	}
	return live.Read(c.Context)
}

func liveCluster(c *cli.Context, neededBy string) (*snapshot.Live, error) {
	if c.IsSet("from") {
		return nil, cmdline.Usage("%s follows a live cluster; leave out --from", neededBy)
	}
	own, err := logIn(c)
	if err != nil {
		return nil, err
	}
	live, err := snapshot.NewLive(own.ClientConfig())
	if err == nil && (c.IsSet("to") || c.IsSet("save")) { // a snapshot may be asked about an update later
		live.IncludeAllOperators(c.Context)
	}
	return live, err
}
