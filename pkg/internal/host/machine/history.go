package machine

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/packages"
)

func (m *Machine) keepWayBack(context.Context) error {
	return m.Store.KeepUndo(&m.run)
}

// conclude syncs first. Were the end recorded before the packages are on the disk, a power cut would skip the mending.
func (m *Machine) conclude(ctx context.Context) error {
	unix.Sync()
	turn := m.spendWayBack
	if !m.run.Rollback {
		turn = m.keepWayBack
	}
	if err := turn(ctx); err != nil {
		return err
	}
	m.noteErrata(ctx)
	m.tell(agent.Completed)
	m.promise()
	return nil
}

func (m *Machine) spendWayBack(context.Context) error {
	kept := *m.set
	kept.Began, kept.Edits, kept.Survived, kept.Skip = time.Time{}, nil, nil, nil
	if len(m.t.Held) == 0 { // otherwise the rest can follow once the hold is lifted
		kept.Used, kept.Files, kept.PutBack, kept.Boots = true, nil, nil, ""
		kept.Move.Before, kept.Move.After = packages.AllOutgoing(m.run.Kernels), nil
		kept.Chosen = kept.Move
	}
	return m.Store.Keep(&kept)
}

func (m *Machine) recordFailure(context.Context) error {
	if !m.run.Changed {
		m.entry.Changes = nil
	}
	m.entry.Problem = m.run.Problem.Cause
	m.tell(string(m.run.Phase))
	return nil
}

// tell does not fail: a full disk must not keep an install from being finished.
func (m *Machine) tell(outcome string) {
	entry := &m.entry
	entry.ID, entry.Outcome = cmp.Or(entry.ID, m.run.Entry, rand.Text()), outcome
	entry.Command, entry.Release, entry.InPlace = "upgrade", m.run.To, m.run.InPlace
	if m.run.Rollback {
		entry.Command = "rollback"
	}
	entry.Author = m.run.Author
	if m.set != nil {
		entry.Waived = slices.Concat(m.run.Author.Waived, m.set.Options.Waivers())
	}
	if err := m.Store.Record(*entry); err != nil {
		m.warn("the host's history lacks a line: " + err.Error())
	}
}
