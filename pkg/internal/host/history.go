package host

import (
	"cmp"
	"crypto/rand"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/machineconfig"
)

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// History is what has been done to this host since a time.
func (h *Host) History(since time.Time) (*agent.History, error) { return h.store.History(since) }

// Record adds to the history, by the host's own clock.
func (h *Host) Record(entry agent.Entry) error {
	entry.ID, entry.Time = cmp.Or(entry.ID, rand.Text()), now()
	return h.store.Append(entry)
}

// RecordRepair is for a config that has been applied by hand.
func RecordRepair(by hoststate.Author, drift []machineconfig.Drift, failure error) error {
	entry := agent.Entry{Command: "repair", Author: by, Restored: agent.PathsOf(drift), Outcome: "repaired"}
	if failure != nil {
		entry.Outcome, entry.Problem = string(hoststate.Failed), problem.From(failure).Cause
	}
	return at("/", nil).Record(entry)
}

func (h *Host) installerOf(run *hoststate.Run) *installer {
	entry := agent.Entry{ID: cmp.Or(run.Entry, rand.Text()), Command: "upgrade", Author: run.Author, Release: run.To, InPlace: run.InPlace}
	if run.Rollback {
		entry.Command = "rollback"
	}
	return &installer{Host: h, run: run, entry: entry}
}

// tell does not fail: a full disk must not keep an install from being finished.
func (in *installer) tell(outcome string, cause error) {
	if in.entry.Outcome = outcome; cause != nil {
		in.entry.Problem = problem.From(cause).Cause
	}
	if err := in.Record(in.entry); err != nil {
		in.run.Warnings = append(in.run.Warnings, "the host's history lacks a line: "+err.Error())
	}
}
