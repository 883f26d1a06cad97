package resolve

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/packages"
)

const planAnew = "make and approve a new plan for this node, or leave it out by naming the others with --node"

func cannotGetApproved(cause, next string) error {
	return problem.New("the host cannot get the approved transaction: %s", cause).Then("%s; or %s", next, planAnew)
}

// chooseApproved asks for the approved versions themselves. A host that has them all needs no repository.
func (t *Transaction) chooseApproved(ctx context.Context, approved []hoststate.Change) (*packages.Transaction, error) {
	request := packages.Exactly(t.Installed.Pending(approved))
	request.MayErase = true // so that the refusal can name what would go
	if request.Empty() {
		return &packages.Transaction{Move: packages.Standstill(t.Installed)}, t.open(ctx, packages.Source{Offline: true})
	}
	for _, spec := range slices.Concat(request.Install, request.Remove) {
		if !packageSpec.MatchString(spec) {
			return nil, problem.New("the plan has %q, which is not the name of a package", spec).Then(planAnew)
		}
	}
	var solution *packages.Transaction
	err := t.open(ctx, packages.Source{Refresh: true})
	if err == nil {
		solution, err = t.session.Solve(ctx, request)
	}
	if err != nil {
		cause := problem.From(t.explain(ctx, err))
		if unsolvable, is := errors.AsType[*packages.Unsolvable](err); is && unsolvable.ByAHold() {
			cause.Next = "lift that hold"
		}
		return nil, cannotGetApproved(cause.Cause, cmp.Or(cause.Next, "remove that cause"))
	}
	for _, c := range approved { // dnf takes all that it is asked for as the admin's own choice
		if origin, comes := solution.Origins[packages.Incoming(c)]; comes {
			origin.Dependency = c.Dependency
			solution.Origins[packages.Incoming(c)] = origin
		}
	}
	return solution, nil
}

// differences says what a move does beyond some changes, and which of those it does not make.
func differences(move packages.Move, expected []hoststate.Change) (extra, lacking []string) {
	// An earlier release's plan has as From the newest version of any architecture.
	same := func(c, other hoststate.Change) bool {
		if c.Action != other.Action || c.Name != other.Name || c.Arch != other.Arch || c.To != other.To {
			return false
		}
		newest := move.Before.Version(c.Name)
		besideSome := c.Action == hoststate.Install && (other.From == "" || newest != "")
		return c.From == other.From || c.Action != hoststate.Erase && other.From == newest || besideSome
	}
	changes := move.Changes()
	for _, c := range changes {
		if !slices.ContainsFunc(expected, func(other hoststate.Change) bool { return same(c, other) }) {
			extra = append(extra, c.String())
		}
	}
	for _, other := range expected {
		if !slices.ContainsFunc(changes, func(c hoststate.Change) bool { return same(c, other) }) {
			lacking = append(lacking, other.String())
		}
	}
	return extra, lacking
}

func isApproved(move packages.Move, approved []hoststate.Change) bool {
	extra, lacking := differences(move, approved)
	return extra == nil && lacking == nil
}

// CheckApproved lets through the approved transaction whole, or nothing on a host that is past it.
func (t *Transaction) CheckApproved(move packages.Move, approved []hoststate.Change) error {
	extra, lacking := differences(move, approved)
	if extra == nil && lacking == nil || move.Empty() && len(t.Installed.Pending(approved)) == 0 {
		return nil
	}
	var found []string
	if extra != nil {
		found = append(found, "it would "+strings.Join(extra, ", ")+", which is not approved")
	}
	if lacking != nil {
		found = append(found, "it would not "+strings.Join(lacking, ", "))
	}
	return problem.New("the host's transaction is not the approved one: %s", strings.Join(found, "; ")).Then(planAnew)
}
