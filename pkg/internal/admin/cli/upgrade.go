package cli

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/rollout"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
)

func ignoreFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Category: "Rollout", Name: "ignore-unit", Usage: "call a node sound although the systemd unit `NAME` has not come back"},
		&cli.StringSliceFlag{Category: "Rollout", Name: "ignore-daemonset", Usage: "call a node sound although its pod of `NAMESPACE/NAME` has not come back"},
	}
}

// upgradeFlags are also taken by plan, so that an upgrade's command line can be tried as it stands.
func upgradeFlags() []cli.Flag {
	return slices.Concat(rolloutFlags(), canaryFlags(), cmdline.PackageFlags(), cmdline.WayBackFlags(),
		[]cli.Flag{
			planFlag(followUsage), changeFlag("be part of the change `ID`, and go on with the versions that it has chosen (default: a new one)"), rebootFlag(), cmdline.NoOSUpdatesFlag(),
			cmdline.Toggle(cmdline.RollbackCategory, "rollback-on-failure", "roll back a node whose install fails, or that does not come back sound"),
		})
}

func yesFlag() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask first on a terminal", DisableDefaultText: true}
}

// neverAsksFlag lets a script pass --yes to any command that changes something.
func neverAsksFlag() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "go ahead without a question, as this command does anyway", DisableDefaultText: true}
}

func rolloutFlags() []cli.Flag {
	const category = "Rollout"
	return append([]cli.Flag{
		yesFlag(),
		&cli.StringFlag{Name: "max-unavailable", Usage: "allow `N` or N% of a pool out of service (default: the pool's maxUnavailable)"},
		&cli.StringFlag{Name: "not-after", Usage: "start no node and no install after `TIME`: 04:30, 2031-01-25T04:30:00Z or 3h"},
		&cli.StringFlag{Category: category, Name: "until", Usage: "stop after `STEP`: " + strings.Join(lifecycle.Steps[1:], ", ")},
		&cli.StringSliceFlag{Category: category, Name: "hook", KeepSpace: true, Usage: "run `POINT=PROGRAM` here for each node, at " + strings.Join(lifecycle.HookPoints, ", ")},
		cmdline.Toggle(category, "try-blocked-drain", "cordon and wait even if a PodDisruptionBudget never allows an eviction"),
		&cli.DurationFlag{Category: cmdline.TimeCategory, Name: "drain-timeout", Value: 30 * time.Minute, Usage: "give up a drain after `DURATION`"},
		&cli.DurationFlag{Category: cmdline.TimeCategory, Name: "reboot-timeout", Value: 30 * time.Minute, Usage: "give a host `DURATION` to come back, and as long to be confirmed"},
		&cli.DurationFlag{Category: cmdline.TimeCategory, Name: "hook-timeout", Value: time.Hour, Usage: "fail a hook that runs longer than `DURATION`"},
		waitTimeoutFlag(), cmdline.InstallTimeoutFlag(),
		&cli.StringFlag{Category: category, Name: "evidence-dir", Usage: "save a failed node's logs under `DIR` (default: rhel-upgrade/evidence in the user's cache directory)"},
		&cli.StringSliceFlag{Category: cmdline.RollbackCategory, Name: "allow-downgrade", Usage: "let a rollback downgrade `NAME` (glibc, dbus or selinux-policy), which Red Hat does not support"},
	}, slices.Concat(ignoreFlags(), pacingFlags())...)
}

func upgradeCommand() *cli.Command {
	return &cli.Command{
		Name: "upgrade", Usage: "upgrade nodes to the cluster's release (the default command)",
		Description: cmdline.Described("Checks and downloads everything first, then drains, installs, restores the machine config, reboots and confirms.\n"+
			"Running the same command again finishes an interrupted run.",
			"rhel-upgrade --node rhel-0", "rhel-upgrade --pool worker --max-unavailable 25% --not-after 04:30 --yes",
			"rhel-upgrade --pool worker --security --reboot=if-needed", "rhel-upgrade --plan march.json"),
		Flags: changeFlags(append(upgradeFlags(), cmdline.DryRunFlag())...),
		Action: func(c *cli.Context) error {
			if c.Bool("dry-run") {
				return plan(c)
			}
			run := &nodeRun{errand: lifecycle.ToUpgrade, print: nodereport.Results}
			if err := cmp.Or(run.readPackageFlags(c), run.readRolloutFlags(c)); err != nil {
				return err
			}
			return run.run(c)
		},
	}
}

var countOrPercent = regexp.MustCompile(`^([1-9]\d{0,5}|([1-9]\d?|100)%)$`)

func (r *nodeRun) readRolloutFlags(c *cli.Context) (err error) {
	o := &r.options
	o.DrainTimeout, o.RebootTimeout, o.HookTimeout = c.Duration("drain-timeout"), c.Duration("reboot-timeout"), c.Duration("hook-timeout")
	if min(o.DrainTimeout, o.RebootTimeout, o.HookTimeout) <= 0 {
		return cmdline.ErrNoTime
	}
	if o.Reboot, err = rebootChoice(c); err != nil {
		return err
	} else if err := r.readUnattendedFlags(c); err != nil {
		return err
	}
	r.rollout.Until = strings.ToLower(c.String("until"))
	if c.IsSet("until") && !slices.Contains(lifecycle.Steps[1:], r.rollout.Until) {
		return cmdline.Usage("--until takes one of %s", strings.Join(lifecycle.Steps[1:], ", "))
	}
	if limit := c.String("max-unavailable"); c.IsSet("max-unavailable") {
		if !countOrPercent.MatchString(limit) {
			return cmdline.Usage("--max-unavailable takes a number from 1 or a percentage from 1%% to 100%%, not %q", limit)
		}
		o.MaxUnavailable = new(intstr.Parse(limit))
	}
	if c.IsSet("not-after") {
		if r.rollout.NotAfter, err = parseTime(c.String("not-after"), time.Now()); err != nil {
			return err
		}
	}
	cache, _ := os.UserCacheDir()
	r.evidenceDir = cmp.Or(c.String("evidence-dir"), filepath.Join(cmp.Or(cache, os.TempDir()), "rhel-upgrade", "evidence"))
	if o.Hooks, err = parseHooks(c.StringSlice("hook")); r.errand != lifecycle.ToUpgrade { // the others only check these options
		o.Hooks, o.RebootTimeout, r.rollout = nil, 0, rollout.Options{}
	}
	return err
}

// A time of day that passed less than this long ago means today's, so a run that starts late does not get a whole day.
const lateStart = 12 * time.Hour

func parseTime(text string, now time.Time) (time.Time, error) {
	if duration, err := time.ParseDuration(text); err == nil {
		return now.Round(0).Add(duration), nil // by the wall clock, which goes on while a laptop sleeps
	}
	if clock, err := time.Parse("15:04", text); err == nil {
		at := time.Date(now.Year(), now.Month(), now.Day()-1, clock.Hour(), clock.Minute(), 0, 0, now.Location())
		for now.Sub(at) > lateStart {
			at = at.AddDate(0, 0, 1)
		}
		return at, nil
	}
	if at, ok := cmdline.ParseMoment(text, now.Location()); ok {
		return at, nil
	}
	return time.Time{}, cmdline.Usage("--not-after takes a time such as 04:30, 2031-01-25T04:30:00Z or 3h, not %q", text)
}

func parseHooks(values []string) (map[string][]string, error) {
	hooks := map[string][]string{}
	for _, value := range values {
		point, program, _ := strings.Cut(value, "=")
		point = strings.ToLower(point)
		if !slices.Contains(lifecycle.HookPoints, point) {
			return nil, cmdline.Usage("--hook takes POINT=PROGRAM, where POINT is one of %s", strings.Join(lifecycle.HookPoints, ", "))
		}
		if _, err := exec.LookPath(program); err != nil {
			return nil, cmdline.Usage("the %s hook cannot be run: %w; give the path of an executable file, with no arguments", point, err)
		}
		hooks[point] = append(hooks[point], program)
	}
	return hooks, nil
}
