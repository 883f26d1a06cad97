package cli

import (
	"net/url"
	"strings"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/release"
	"rhel-upgrade/pkg/internal/textfile"
)

func toggle(category, name, usage string) cli.Flag {
	return &cli.BoolFlag{Category: category, Name: name, Usage: usage, DisableDefaultText: true}
}

const packagesCategory = "Packages"

func packageFlags() []cli.Flag {
	const category, images = packagesCategory, "Images"
	return append(patchingFlags(),
		&cli.StringSliceFlag{Category: category, Name: "package", Usage: "also install `SPEC`, or choose a listed package's version"},
		&cli.StringSliceFlag{Category: category, Name: "exclude", Usage: "leave packages that match `GLOB` alone"},
		&cli.StringSliceFlag{Category: category, Name: "enable-repo", Usage: "use the repository `ID` for this transaction"},
		&cli.StringSliceFlag{Category: category, Name: "disable-repo", Usage: "do without the repository `ID` for this transaction"},
		&cli.StringSliceFlag{Category: category, Name: "allow-erase", Usage: "let the transaction erase packages that match `GLOB`"},
		&cli.StringFlag{Category: category, Name: "release-file", Usage: "change the releases' package lists as `FILE` says"},
		toggle(category, "disable-excludes", "ignore the host's exclude settings and version locks"),
		toggle(category, "no-gpg-check", "install packages whose signature is missing or unknown"),
		&cli.StringFlag{Category: images, Name: "http-proxy", EnvVars: []string{"RHEL_UPGRADE_HTTP_PROXY"}, Usage: "use `URL` in place of the cluster's httpProxy"},
		&cli.StringFlag{Category: images, Name: "https-proxy", EnvVars: []string{"RHEL_UPGRADE_HTTPS_PROXY"}, Usage: "use `URL` in place of the cluster's httpsProxy; put one with a password in the variable"},
		&cli.StringFlag{Category: images, Name: "no-proxy", EnvVars: []string{"RHEL_UPGRADE_NO_PROXY"}, Usage: "use `LIST` in place of the cluster's noProxy"},
		toggle(images, "prefer-cluster-proxy", "use the proxy options only if the cluster has no proxy"),
		toggle(images, "no-tls-verify", "pull images without checking the registry's certificate"),
	)
}

func noOSUpdatesFlag() cli.Flag {
	return toggle(packagesCategory, "no-os-updates", "upgrade the node's own packages only; install OS packages just where they are missing")
}

func packageOptions(c *cli.Context) (agent.PackageOptions, error) {
	options := agent.PackageOptions{
		Add: commaList(c, "package"), Exclude: commaList(c, "exclude"), AllowErase: commaList(c, "allow-erase"),
		EnableRepos: commaList(c, "enable-repo"), DisableRepos: commaList(c, "disable-repo"),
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
			return options, usage("cannot use the release file %s: %w", file, err)
		}
	}
	return options, nil
}

func proxyOptions(c *cli.Context) (agent.Proxy, error) {
	for _, name := range []string{"http-proxy", "https-proxy"} {
		if value := c.String(name); value != "" {
			if !strings.Contains(value, "://") {
				value = "http://" + value
			}
			if address, err := url.Parse(value); err != nil || address.Hostname() == "" || strings.Trim(address.Path, "/")+address.Fragment+address.RawQuery != "" {
				// Neither the value nor the parser's error is shown, as both hold the password.
				return agent.Proxy{}, usage("--%s is not a URL like http://user:password@proxy:3128; percent-encode special characters in the password", name)
			}
		}
	}
	return agent.Proxy{HTTP: c.String("http-proxy"), HTTPS: c.String("https-proxy"), NoProxy: c.String("no-proxy")}, nil
}

func toFlag(usage string) cli.Flag { return &cli.StringFlag{Name: "to", Usage: usage} }

// targetRelease is zero if --to is optional and absent.
func targetRelease(c *cli.Context, required bool) (release.Minor, error) {
	if !c.IsSet("to") && required {
		return 0, usage("%s needs --to, as in --to %s", c.Command.HelpName, release.Newest)
	} else if !c.IsSet("to") {
		return 0, nil
	}
	minor, err := release.ParseMinor(c.String("to"))
	if err != nil {
		return 0, usage("--to: %w", err)
	}
	if err := minor.Supported(); err != nil {
		return 0, exit{exitNo, err}
	}
	return minor, nil
}
