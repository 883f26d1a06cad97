package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/login"
	"rhel-upgrade/pkg/internal/common/buildinfo"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/problem"
)

func clusterFlags() []cli.Flag {
	const category = "Cluster"
	return []cli.Flag{
		&cli.StringFlag{Category: category, Name: "kubeconfig", Usage: "the kubeconfig `FILE` (default: $KUBECONFIG, ~/.kube/config, or the pod's account)"},
		&cli.StringFlag{Category: category, Name: "context", Usage: "the kubeconfig context `NAME`"},
	}
}

// restConfig takes a way to read the command line's options.
func restConfig(option func(name string) string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = option("kubeconfig")
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: option("context")}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, cmdline.Exit{Code: cmdline.ExitUsage, Err: problem.New("no cluster is configured").Then("log in with oc login, or set --kubeconfig or KUBECONFIG")}
	} else if err != nil {
		return nil, cmdline.Exit{Code: cmdline.ExitUsage, Err: problem.New("cannot use the kubeconfig: %v", err).Then("check --kubeconfig, --context and KUBECONFIG")}
	}
	config.UserAgent = "rhel-upgrade/" + buildinfo.String()
	return config, nil
}

// logIn makes no request.
func logIn(c *cli.Context) (*login.Login, error) {
	config, err := restConfig(c.String)
	if err != nil {
		return nil, err
	}
	own, err := login.New(config, func() (*rest.Config, error) { return restConfig(c.String) }, func(news string) { fmt.Fprintln(c.App.ErrWriter, news) })
	if err != nil {
		return nil, cmdline.Usage("cannot use the kubeconfig: %w", err)
	}
	return own, nil
}

func connect(c *cli.Context) (*login.Login, *cluster.Client, error) {
	own, err := logIn(c)
	if err != nil {
		return nil, nil, err
	}
	client, err := cluster.New(own.ClientConfig())
	return own, client, err
}
