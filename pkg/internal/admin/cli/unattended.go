package cli

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/alerts"
	"rhel-upgrade/pkg/internal/admin/login"
	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/common/cmdline"
)

const unattendedCategory = "Unattended"

func canaryFlags() []cli.Flag {
	return []cli.Flag{
		&cli.IntFlag{Category: unattendedCategory, Name: "canary", Usage: "take `N` nodes of each pool before any other", DefaultText: "none, or 1 with --soak"},
		&cli.DurationFlag{Category: unattendedCategory, Name: "soak", Usage: "watch the canaries for `DURATION`, and fail if one falls sick", DefaultText: "none"},
	}
}

func pacingFlags() []cli.Flag {
	const category = unattendedCategory
	return []cli.Flag{
		cmdline.Toggle(category, "wait-for-workloads", "start no node until the last one's workloads have as many Ready pods as before"),
		&cli.StringFlag{Category: category, Name: "alerts", EnvVars: []string{"RHEL_UPGRADE_ALERTS"}, Usage: "start no node while alerts fire at `SOURCE`: cluster, or the URL of a Prometheus"},
		&cli.StringFlag{Category: category, Name: "alert-severity", Value: alerts.Severities[0], Usage: "count the alerts of `LEVEL` and worse: " + strings.Join(alerts.Severities, ", ")},
		&cli.StringSliceFlag{Category: category, Name: "count-alerts", Usage: "with --alerts cluster, also count those of this `KIND`: " + strings.Join(alerts.Kinds, ", ")},
		&cli.StringSliceFlag{Category: category, Name: "ignore-alert", Usage: "go on in spite of the alerts that match `GLOB`"},
	}
}

func (r *nodeRun) readUnattendedFlags(c *cli.Context) error {
	r.options.Soak, r.options.WaitForWorkloads = c.Duration("soak"), c.Bool("wait-for-workloads")
	r.rollout.Canaries = c.Int("canary")
	if r.options.Soak > 0 {
		r.rollout.Canaries = cmp.Or(r.rollout.Canaries, 1)
	}
	source := c.String("alerts")
	address, err := url.Parse(source)
	switch {
	case c.IsSet("canary") && c.Int("canary") < 1:
		return cmdline.Usage("--canary must be at least 1")
	case c.IsSet("soak") && r.options.Soak <= 0:
		return cmdline.Usage("--soak must be longer than zero")
	case !slices.Contains(alerts.Severities, strings.ToLower(c.String("alert-severity"))):
		return cmdline.Usage("--alert-severity takes %s, not %q", strings.Join(alerts.Severities, ", "), c.String("alert-severity"))
	case !c.IsSet("alerts") && (c.IsSet("alert-severity") || c.IsSet("ignore-alert")):
		return cmdline.Usage("--alert-severity and --ignore-alert need --alerts")
	case c.IsSet("count-alerts") && !strings.EqualFold(source, "cluster"):
		return cmdline.Usage("--count-alerts needs --alerts cluster; at a URL all alerts count")
	case slices.ContainsFunc(countedKinds(c), func(kind string) bool { return !slices.Contains(alerts.Kinds, kind) }):
		return cmdline.Usage("--count-alerts takes %s, not %q", strings.Join(alerts.Kinds, " and "), strings.Join(countedKinds(c), ","))
	case c.IsSet("alerts") && !strings.EqualFold(source, "cluster") && (err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https"):
		return cmdline.Usage("--alerts takes cluster, or a URL such as https://prometheus:9090") // the value may hold a password
	case err == nil && (address.RawQuery != "" || address.User != nil && !strings.Contains(address.User.String(), ":")): // a token there would be shown
		return cmdline.Usage("the URL of --alerts can have USER:PASSWORD@, but neither a user alone nor a query")
	}
	return nil
}

func countedKinds(c *cli.Context) []string {
	return cmdline.Items(strings.ToLower(strings.Join(c.StringSlice("count-alerts"), ",")))
}

// alertSource is nil without --alerts. Only the cluster's own monitoring gets the token.
func alertSource(c *cli.Context, own *login.Login, monitoring alerts.Monitoring) rollout.AlertSource {
	address := c.String("alerts")
	if address == "" {
		return nil
	}
	source := &alerts.Source{Prometheus: alerts.At(address)}
	if strings.EqualFold(address, "cluster") {
		source = alerts.OfCluster(own.Kubeconfig, monitoring, countedKinds(c))
	}
	source.Severity, source.Ignore = strings.ToLower(c.String("alert-severity")), cmdline.CommaList(c, "ignore-alert")
	return source
}
