package cli

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"k8s.io/client-go/rest"

	"rhel-upgrade/pkg/internal/admin/alerts"
	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/problem"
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
	case c.IsSet("alerts") && !strings.EqualFold(source, "cluster") && (err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https"):
		return cmdline.Usage("--alerts takes cluster, or a URL such as https://prometheus:9090") // the value may hold a password
	case err == nil && (address.RawQuery != "" || address.User != nil && !strings.Contains(address.User.String(), ":")): // a token there would be shown
		return cmdline.Usage("the URL of --alerts can have USER:PASSWORD@, but neither a user alone nor a query")
	}
	return nil
}

// alertSource is nil without --alerts. Only the cluster's own monitoring gets the token.
func alertSource(c *cli.Context, kubeconfig *rest.Config, finder alerts.Finder) (_ rollout.AlertSource, err error) {
	address := c.String("alerts")
	source := &alerts.Source{
		Find:     func(context.Context) (string, http.RoundTripper, error) { return address, nil, nil },
		Severity: strings.ToLower(c.String("alert-severity")), Ignore: cmdline.CommaList(c, "ignore-alert"),
	}
	if address == "" {
		return nil, nil
	} else if strings.EqualFold(address, "cluster") {
		source.Find, err = alerts.OfCluster(kubeconfig, finder)
	}
	if errors.Is(err, alerts.ErrNoToken) {
		err = cmdline.Exit{Code: cmdline.ExitUsage, Err: problem.New("--alerts cluster needs a token, and %v", err).Then("log in with oc login, or use a service account's token")}
	}
	return source, err
}
