package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/report"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/problem"
)

func logFileFlag() cli.Flag {
	return &cli.StringFlag{Category: "Record", Name: "log-file", Usage: "add the run's whole progress, with times, to `FILE`"}
}

// withLog gives a command the log that --log-file asks for, or nil, and ends that with how the command did.
func withLog(c *cli.Context, run func(*report.Log) error) error {
	if !c.IsSet("log-file") {
		return run(nil)
	}
	file, err := os.OpenFile(c.String("log-file"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return cmdline.Exit{Code: cmdline.ExitUsage, Err: problem.New("cannot write the log: %v", err).Then("give --log-file a file in a directory that you can write to")}
	}
	log := report.NewLog(file)
	log.Print("rhel-upgrade " + c.App.Version + ": " + c.Command.Name)
	err = run(log)
	end := cmdline.ExitOf(err)
	if end.Err != nil {
		log.Print("error: " + end.Err.Error())
	}
	log.Print(fmt.Sprint("exit status ", end.Code))
	if lost := cmp.Or(log.Err(), file.Close()); lost != nil {
		fmt.Fprintln(c.App.ErrWriter, "warning: the log is incomplete:", lost)
	}
	return err
}
