package packages

import (
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
)

// WithoutKernelErasures sets aside a rollback's new kernel and the drivers beside it, which go only once the previous one has booted.
func (m Move) WithoutKernelErasures() (_ Move, later []hoststate.Change) {
	if !m.ChangesKernel() {
		return m, nil
	}
	for _, c := range m.Changes() {
		if c.Action == hoststate.Erase && m.IsSideBySide(Outgoing(c)) {
			later = append(later, c)
		}
	}
	m.After = m.After.With(AllOutgoing(later))
	return m, later
}

// AllOutgoing is the packages that some erasures take away.
func AllOutgoing(erasures []hoststate.Change) (list List) {
	for _, c := range erasures {
		list = append(list, Outgoing(c))
	}
	return list
}

// Undone describes something that a host has yet to do of a move, or is empty.
func (m Move) Undone(installed List) string {
	left := m.OnHost(installed, None).Changes()
	if len(left) == 0 {
		return ""
	} else if left[0].Action == hoststate.Erase {
		return "erase " + Outgoing(left[0]).String()
	}
	return strings.Join([]string{string(left[0].Action), left[0].Name, left[0].To}, " ")
}

// Untouched reports whether a host has made none of a move.
func (m Move) Untouched(installed List) bool {
	changes := m.Changes()
	return len(installed.Pending(changes)) == len(changes)
}
