package upgrade

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/problem"
)

// TasksOfAPlay begins the name of a hook that is no program. Only Ansible can limit its time.
const TasksOfAPlay = "in the tasks of "

// hook runs the admin's programs for a point.
func (n *Node) hook(ctx context.Context, point string) error {
	n.host.Rest()
	change := n.Result.Change
	if point == lifecycle.PostUpgrade && n.hookOwed() {
		change = n.marks.Owed().Change
	}
	env := []string{
		"RHEL_UPGRADE_HOOK=" + point, "RHEL_UPGRADE_NODE=" + n.Result.Node, "RHEL_UPGRADE_POOL=" + n.Result.Pool,
		"RHEL_UPGRADE_RELEASE=" + n.job.To.String(), "RHEL_UPGRADE_COMMAND=" + n.command(), "RHEL_UPGRADE_CHANGE=" + change.ID,
	}
	for _, program := range n.Options.Hooks[point] {
		n.journal.Doing("running the " + point + " hook " + program)
		err := n.runHook(ctx, point, program, env)
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("%w during the %s hook", context.Cause(ctx), point)
		} else if err != nil {
			return problem.New("the %s hook %s failed: %v", point, program, err).Then("see its output above, then run this again")
		}
	}
	n.known.hooked[point] = true
	return nil
}

func (n *Node) runHook(ctx context.Context, point, program string, env []string) error {
	if !strings.HasPrefix(program, TasksOfAPlay) {
		limited, cancel := context.WithTimeoutCause(ctx, n.Options.HookTimeout, fmt.Errorf("it ran longer than the %s of --hook-timeout", n.Options.HookTimeout))
		defer cancel()
		ctx = limited
	}
	return n.Hooks.Run(ctx, program, env, func(line string) { n.journal.Say(point + ": " + line) })
}

// hookOwed reports a debt that this run can pay.
func (n *Node) hookOwed() bool {
	return n.marks.Owed() != nil && len(n.Options.Hooks[n.marks.Owed().Hook]) > 0
}

func (n *Node) warnOfDebt() {
	if n.marks.Owed() != nil && !n.hookOwed() {
		n.journal.Warn(fmt.Sprintf("the %s hook of an earlier run has not succeeded; run the upgrade or the play with that hook again, or drop it with: oc annotate node %s %s-",
			n.marks.Owed().Hook, n.Result.Node, nodestate.OwedAnnotation))
	}
}

func (n *Node) clearDebt(context.Context) error {
	n.returned, n.Result.Changed = true, true
	return n.edit(func(_ *corev1.Node, edit *cluster.Edit) error {
		edit.Owed = nil
		return nil
	})
}
