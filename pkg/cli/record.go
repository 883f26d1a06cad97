package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/redact"
	"rhel-upgrade/pkg/internal/report"
)

// An Event's message has room for this and for ours.
const longestReason = 500

func reasonFlag() cli.Flag {
	return &cli.StringFlag{Category: "Record", Name: "reason", Usage: "put `TEXT`, such as a ticket's number, in each host's history and in Events"}
}

func logFileFlag() cli.Flag {
	return &cli.StringFlag{Category: "Record", Name: "log-file", Usage: "add the run's whole progress, with times, to `FILE`"}
}

// These do without a check, as some package options do.
var waivers = []string{
	"accept-new-host-keys", "allow-downgrade", "ignore-alert", "ignore-daemonset", "ignore-unit", "max-unavailable", "no-rollback", "no-tls-verify", "try-blocked-drain",
}

func author(c *cli.Context, packages agent.PackageOptions) (agent.Author, error) {
	account := fmt.Sprint("uid ", os.Getuid())
	if current, err := user.Current(); err == nil {
		account = current.Username
	}
	a := agent.Author{From: cmp.Or(os.Getenv("SUDO_USER"), account) + "@" + hostname(), Reason: redact.String(report.OneLine(c.String("reason"))), Waived: packages.Waivers()}
	if length := len([]rune(a.Reason)); length > longestReason {
		return a, usage("--reason has %d characters; keep it to %d", length, longestReason)
	}
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		if !slices.Contains(waivers, name) || !c.IsSet(name) {
			continue
		}
		switch flag.(type) {
		case *cli.StringSliceFlag:
			a.Waived = append(a.Waived, "--"+name+" "+strings.Join(commaList(c, name), ","))
		case *cli.StringFlag:
			a.Waived = append(a.Waived, "--"+name+" "+c.String(name))
		default:
			if c.Bool(name) {
				a.Waived = append(a.Waived, "--"+name)
			}
		}
	}
	return a, nil
}

// withLog gives a command the log that --log-file asks for, or nil, and ends that with how the command did.
func withLog(c *cli.Context, run func(*report.Log) error) error {
	if !c.IsSet("log-file") {
		return run(nil)
	}
	file, err := os.OpenFile(c.String("log-file"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return exit{exitUsage, problem.New("cannot write the log: %v", err).Then("give --log-file a file in a directory that you can write to")}
	}
	log := report.NewLog(file)
	log.Print("rhel-upgrade " + c.App.Version + ": " + c.Command.Name)
	err = run(log)
	end := exitOf(err)
	if end.err != nil {
		log.Print("error: " + end.err.Error())
	}
	log.Print(fmt.Sprint("exit status ", end.code))
	if lost := cmp.Or(log.Err(), file.Close()); lost != nil {
		fmt.Fprintln(c.App.ErrWriter, "warning: the log is incomplete:", lost)
	}
	return err
}
