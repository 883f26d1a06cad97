package simulation

import (
	"cmp"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

const leftAlone = "left alone by a rollback"

// undoing is what the rules remember of a rollback.
type undoing struct {
	// asked has the change that each host had when the run asked it.
	asked map[*machine]hoststate.ChangeRef
	// foundBegun has the nodes on which another rollback had got as far as asking for its install.
	foundBegun map[*machine]bool
	// undid is the change that it has first begun to undo, or nil.
	undid *hoststate.ChangeRef
}

// noteRecord is for each write of a run, before it takes effect.
func (c *client) noteRecord(m *machine) {
	record := m.node.Annotations["rhel-upgrade/run"]
	if m.lastWriter != c.name && strings.Contains(record, `"rollback":true`) && strings.Contains(record, `"changed":true`) {
		c.foundBegun[m] = true
	}
}

func (c *client) ownChange() hoststate.ChangeRef {
	if c.back {
		return hoststate.ChangeRef{ID: c.change}
	}
	return hoststate.ChangeRef{ID: cmp.Or(c.change, c.name), At: c.began}
}

// checkChange is for the start of a transaction. One that finishes another's belongs to that one's change.
func (m *machine) checkChange(c *client) {
	w, goesOn := m.w, m.changedBy != "" && (m.aim == oldPackages) == m.run.Rollback
	id := m.run.Author.Change.ID
	w.rule(!goesOn || m.installed != halfInstalled || id == m.begunAs.ID, "%s finishes %s as change %q, which began as %q", c.name, m.name, id, m.begunAs.ID)
	switch {
	case !m.run.Rollback && m.installed != newPackages:
		m.lastChange = m.run.Author.Change
		w.rule(m.lastChange.ID != "", "%s installs on %s under no change", c.name, m.name)
	case m.run.Rollback && c.back && !goesOn && m.installed != oldPackages:
		c.checkUndoing(m)
	}
	m.begunAs = m.run.Author.Change
}

// changeToUndo is that of an unfinished upgrade, even of one that had no new package to bring.
func (m *machine) changeToUndo() hoststate.ChangeRef {
	if m.installed == halfInstalled && m.aim == newPackages {
		return m.begunAs
	}
	return m.lastChange
}

func (c *client) checkUndoing(m *machine) {
	w, change := c.w, m.changeToUndo()
	if c.foundBegun[m] {
		return
	}
	c.undid = cmp.Or(c.undid, &change)
	w.rule(c.undid.ID == change.ID, "%s undoes change %q on %s, and also change %q", c.name, change.ID, m.name, c.undid.ID)
	w.rule(c.change == "" || strings.EqualFold(c.change, change.ID), "%s is to undo change %q, and undoes %q on %s", c.name, c.change, change.ID, m.name)
	isEarlier := change.At.Before(w.began)
	for other, had := range c.asked {
		newer := isEarlier && had.At.After(change.At) && other.kept != nil
		w.rule(c.change != "" || !newer, "%s undoes change %q on %s, although %s has the newer %q", c.name, change.ID, m.name, other.name, had.ID)
	}
}

func TestARollbackUndoesOneChange(t *testing.T) {
	withTwoNodes(t, nodeSpec{upToDate: true, hadChange: earlierChanges[1]}, 2, func(t *testing.T, w *world) {
		w.runOf(runSpec{change: "april"})
		for range 2 {
			results := w.runOf(runSpec{back: true})
			if left := results[0]; !left.LeftAlone || left.Undo != "rhel-upgrade rollback --change february --node n00" || results[1].Change.ID != "april" {
				t.Errorf("%+v", results)
			}
			if w.machines[0].boot != 1 || w.machines[1].booted != oldPackages {
				t.Errorf("n00 is in boot %d, and n01 has the packages %d", w.machines[0].boot, w.machines[1].booted)
			}
		}
		expect(t, w.runOf(runSpec{back: true, change: "February"})[0], noderesult.RolledBack)
	})
}

func TestARollbackDoesNotGuessWhatASilentNodeHas(t *testing.T) {
	withTwoNodes(t, nodeSpec{upToDate: true, hadChange: earlierChanges[1]}, 2, func(t *testing.T, w *world) {
		w.runOf(runSpec{change: "april"})
		w.do(func() { w.machines[1].sshBack = time.Now().Add(100 * time.Hour) })
		if results := w.runOf(runSpec{back: true}); results != nil || w.machines[0].boot != 1 {
			t.Errorf("%+v", results)
		}
	})
}

func TestACanaryVouchesOnlyForItsOwnChange(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 2, func(t *testing.T, w *world) {
		w.whenReturned(longSoak/2, func(*machine) { w.clients[0].interrupt() })
		w.runOf(runSpec{canaries: 1, soak: longSoak})
		if results := w.runOf(runSpec{canaries: 1, soak: longSoak}); !results[0].Soaked || !results[1].Soaked || w.gap() < longSoak*3/2 {
			t.Errorf("the second node came %s after the first: %+v", w.gap(), results)
		}
	})
}

func TestANodeThatOnlyRebootsIsNoCanaryForPackages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := []nodeSpec{{name: "n00", pool: "worker", upToDate: true, dead: true}, {name: "n01", pool: "worker"}, {name: "n02", pool: "worker"}}
		w := newWorld(t.Context(), scenario{patch: true, nodes: nodes, maxUnavailable: map[string]int{"worker": 3}})
		results := w.runOf(runSpec{canaries: 1, soak: longSoak})
		if gap := w.machines[2].returnedAt.Sub(w.machines[1].returnedAt); !results[1].Soaked || gap < longSoak || w.broken != "" {
			t.Errorf("the third node came %s after the second: %s %+v", gap, w.broken, results)
		}
	})
}

// withoutIDs makes a node's records those of a release that had none.
func (m *machine) withoutIDs() {
	m.update(func(node *corev1.Node) {
		node.Annotations["rhel-upgrade/run"] = regexp.MustCompile(`"change":\{.*?\},`).ReplaceAllString(node.Annotations["rhel-upgrade/run"], "")
	})
	m.kept.change, m.lastChange = hoststate.ChangeRef{}, hoststate.ChangeRef{}
}

func TestANodeThatAnEarlierReleaseLeftGoesBackAfterARetry(t *testing.T) {
	withTwoNodes(t, nodeSpec{ailment: kubeletExits}, 1, func(t *testing.T, w *world) {
		first := []string{"n00"}
		expect(t, w.runOf(runSpec{nodes: first})[0], noderesult.Failed)
		w.do(w.machines[0].withoutIDs)
		expect(t, w.runOf(runSpec{nodes: first})[0], noderesult.Failed)
		expect(t, w.runOf(runSpec{nodes: first, back: true})[0], noderesult.RolledBack)
	})
}

func TestANodeThatAnEarlierReleaseLeftIsNoCanary(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		w.runOf(runSpec{nodes: []string{"n00"}, until: "reboot"})
		w.do(w.machines[0].withoutIDs)
		if results := w.runOf(runSpec{canaries: 1, soak: longSoak}); !results[1].Soaked {
			t.Errorf("%+v", results)
		}
	})
}
