package cmdline

import (
	"net/url"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/common/textfile"
)

const PackagesCategory = "Packages"

func PackageFlags() []cli.Flag {
	const category, images = PackagesCategory, "Images"
	return slices.Concat(patchingFlags(), repoFlags(), []cli.Flag{
		&cli.StringSliceFlag{Category: category, Name: "package", Usage: "also install `SPEC`, or choose a listed package's version"},
		&cli.StringSliceFlag{Category: category, Name: "exclude", Usage: "leave packages that match `GLOB` alone"},
		&cli.StringSliceFlag{Category: category, Name: "allow-erase", Usage: "let the transaction erase packages that match `GLOB`"},
		&cli.StringSliceFlag{Category: category, Name: "without-driver", Usage: "install a new kernel although it lacks the driver package `NAME`"},
		&cli.StringFlag{Category: category, Name: "release-file", Usage: "change the releases' package lists as `FILE` says"},
		Toggle(category, "disable-excludes", "ignore the host's exclude settings and version locks"),
		Toggle(category, "no-gpg-check", "install packages whose signature is missing or unknown"),
		Toggle(images, "no-tls-verify", "pull images without checking the registry's certificate"),
	}, ProxyFlags(images))
}

func repoFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Category: PackagesCategory, Name: "enable-repo", Usage: "use the repository `ID` for this run"},
		&cli.StringSliceFlag{Category: PackagesCategory, Name: "disable-repo", Usage: "do without the repository `ID` for this run"},
	}
}

// ProxyFlags replace the cluster's proxy.
func ProxyFlags(category string) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Category: category, Name: "http-proxy", EnvVars: []string{"RHEL_UPGRADE_HTTP_PROXY"}, Usage: "use `URL` in place of the cluster's httpProxy"},
		&cli.StringFlag{Category: category, Name: "https-proxy", EnvVars: []string{"RHEL_UPGRADE_HTTPS_PROXY"}, Usage: "use `URL` in place of the cluster's httpsProxy; put one with a password in the variable"},
		&cli.StringFlag{Category: category, Name: "no-proxy", EnvVars: []string{"RHEL_UPGRADE_NO_PROXY"}, Usage: "use `LIST` in place of the cluster's noProxy"},
		Toggle(category, "prefer-cluster-proxy", "use the proxy options only if the cluster has no proxy"),
	}
}

func NoOSUpdatesFlag() cli.Flag {
	return Toggle(PackagesCategory, "no-os-updates", "upgrade the node's own packages only; install OS packages just where they are missing")
}

func PackageOptions(c *cli.Context) (agent.PackageOptions, error) {
	options := agent.PackageOptions{
		Add: CommaList(c, "package"), Exclude: CommaList(c, "exclude"), AllowErase: CommaList(c, "allow-erase"), WithoutDrivers: CommaList(c, "without-driver"),
		EnableRepos: CommaList(c, "enable-repo"), DisableRepos: CommaList(c, "disable-repo"),
		NoOSUpdates: c.Bool("no-os-updates"), NoGPGCheck: c.Bool("no-gpg-check"), DisableExcludes: c.Bool("disable-excludes"),
	}
	var err error
	if options.Patching, err = patching(c); err != nil {
		return options, err
	}
	if file := c.String("release-file"); file != "" {
		text, err := textfile.Read(file)
		if err == nil {
			options.Overrides, err = release.ParseChanges([]byte(text))
		}
		if err != nil {
			return options, Usage("cannot use the release file %s: %w", file, err)
		}
	}
	return options, nil
}

func ProxyOptions(c *cli.Context) (agent.Proxy, error) {
	for _, name := range []string{"http-proxy", "https-proxy"} {
		if value := c.String(name); value != "" {
			if !strings.Contains(value, "://") {
				value = "http://" + value
			}
			if address, err := url.Parse(value); err != nil || address.Hostname() == "" || strings.Trim(address.Path, "/")+address.Fragment+address.RawQuery != "" {
				// Neither the value nor the parser's error is shown, as both hold the password.
				return agent.Proxy{}, Usage("--%s is not a URL like http://user:password@proxy:3128; percent-encode special characters in the password", name)
			}
		}
	}
	return agent.Proxy{HTTP: c.String("http-proxy"), HTTPS: c.String("https-proxy"), NoProxy: c.String("no-proxy")}, nil
}

func ToFlag(usage string) cli.Flag { return &cli.StringFlag{Name: "to", Usage: usage} }

func TargetRelease(c *cli.Context, required bool) (to release.Version, err error) {
	if !c.IsSet("to") && required {
		return to, Usage("%s needs --to, as in --to %s", c.Command.HelpName, release.Newest)
	} else if !c.IsSet("to") {
		return to, nil
	}
	if to, err = release.ParseVersion(c.String("to")); err != nil {
		return to, Usage("--to: %w", err)
	}
	if err := to.Minor.Supported(); err != nil {
		return to, Exit{Code: ExitNo, Err: err}
	}
	return to, nil
}
