package host

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/problem"
)

const planAnew = "make and approve a new plan for this node, or leave it out by naming the others with --node"

// resolveApproved asks for the approved versions themselves. A host that has them all needs no repository.
func (t *transaction) resolveApproved(ctx context.Context, approved []agent.Change) (packages.Resolution, error) {
	pending := t.Installed.Pending(approved)
	resolved, err := t.resolveRequest(ctx, t.requestOf(pending, packages.Package.String))
	if err != nil {
		cause := problem.From(err)
		return resolved, problem.New("the host cannot get the approved transaction: %s", cause.Cause).Then("%s; or %s", cmp.Or(cause.Next, "remove that cause"), planAnew)
	}
	for i, c := range resolved.Changes { // dnf takes all that it is asked for as the admin's own choice
		if at := slices.IndexFunc(approved, sameAs(c)); at >= 0 {
			resolved.Changes[i].Dependency = approved[at].Dependency
		}
	}
	return resolved, nil
}

func sameAs(c agent.Change) func(agent.Change) bool {
	return func(other agent.Change) bool { return c.String() == other.String() }
}

func missingFrom(changes, others []agent.Change) (missing []string) {
	for _, c := range changes {
		if !slices.ContainsFunc(others, sameAs(c)) {
			missing = append(missing, c.String())
		}
	}
	return missing
}

func sameTransaction(a, b []agent.Change) bool {
	return missingFrom(a, b) == nil && missingFrom(b, a) == nil
}

// checkApproved lets through the approved transaction whole, or nothing on a host that is past it.
func (t *transaction) checkApproved(changes, approved []agent.Change) error {
	if sameTransaction(changes, approved) || len(changes)+len(t.Installed.Pending(approved)) == 0 {
		return nil
	}
	var differences []string
	if extra := missingFrom(changes, approved); extra != nil {
		differences = append(differences, "it would "+strings.Join(extra, ", ")+", which is not approved")
	}
	if lacking := missingFrom(approved, changes); lacking != nil {
		differences = append(differences, "it would not "+strings.Join(lacking, ", "))
	}
	return problem.New("the host's transaction is not the approved one: %s", strings.Join(differences, "; ")).Then(planAnew)
}
