package journal

import (
	"cmp"
	"crypto/rand"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// EntryID is shared with the host, which writes the history's lines about the install.
func (j *Journal) EntryID() string {
	j.entryID = cmp.Or(j.entryID, rand.Text())
	return j.entryID
}

// ContinueEntry takes up one that an earlier run has left with no end.
func (j *Journal) ContinueEntry(id string) { j.entryID = cmp.Or(j.entryID, id) }

// NoteRestored is for files that were put back while the node served.
func (j *Journal) NoteRestored(paths []string) { j.restored = append(j.restored, paths...) }

// EndEntry says how the node has fared. What follows, such as a rollback, is an entry of its own.
func (j *Journal) EndEntry() *agent.Entry {
	result := j.result
	entry := &agent.Entry{ID: j.EntryID(), Outcome: string(result.Outcome), Restored: j.restored}
	j.entryID, j.restored = "", nil
	if result.State != noderesult.InService {
		entry.State = result.State
	}
	switch {
	case result.RolledBack:
		entry.Outcome = string(noderesult.RolledBack)
	case result.Outcome == noderesult.Stopped:
		entry.Problem = "--until " + result.Step
	case len(result.Problems) > 0:
		entry.Problem = result.Problems[len(result.Problems)-1].Cause
	}
	return entry
}
