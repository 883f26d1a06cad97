package cli

import (
	"github.com/urfave/cli/v2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"rhel-upgrade/pkg/internal/admin/cluster"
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

func restConfig(c *cli.Context) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.String("kubeconfig")
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: c.String("context")}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, cmdline.Exit{Code: cmdline.ExitUsage, Err: problem.New("no cluster is configured").Then("log in with oc login, or set --kubeconfig or KUBECONFIG")}
	} else if err != nil {
		return nil, cmdline.Exit{Code: cmdline.ExitUsage, Err: problem.New("cannot use the kubeconfig: %v", err).Then("check --kubeconfig, --context and KUBECONFIG")}
	}
	config.UserAgent = "rhel-upgrade/" + buildinfo.String()
	return config, nil
}

func connect(c *cli.Context) (*rest.Config, *cluster.Client, error) {
	config, err := restConfig(c)
	if err != nil {
		return nil, nil, err
	}
	client, err := cluster.New(config)
	if err != nil {
		return nil, nil, cmdline.Usage("cannot use the kubeconfig: %w", err)
	}
	return config, client, nil
}
