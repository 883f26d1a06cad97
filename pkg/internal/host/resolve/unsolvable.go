package resolve

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/packages"
)

const liftTheHold = "the release cannot do without, so move or lift that hold; --disable-excludes ignores every hold for this transaction"

// explain gives the cause and the remedy for a request that has no transaction. Any other error is returned as it is.
func (t *Transaction) explain(ctx context.Context, err error) error {
	unsolvable, is := errors.AsType[*packages.Unsolvable](err)
	switch {
	case !is:
		return err
	case len(unsolvable.Unmatched) > 0:
		return t.explainUnmatched(ctx, unsolvable.Unmatched)
	case len(unsolvable.Blocked) > 0:
		return t.explainBlocked(unsolvable.Blocked[0], unsolvable.Error())
	}
	return t.Explain(&packages.Failure{Detail: unsolvable.Error()})
}

func (t *Transaction) explainBlocked(blocked packages.Blocked, detail string) error {
	if blocked.Name == blocked.Needs {
		return problem.New("the transaction needs another version of %s, which is %s: %s", blocked.Needs, blocked.Hold, detail).
			Then("lift that hold, or leave out with --exclude the update that conflicts with it")
	}
	next := "to keep the hold, leave " + blocked.Name + " as it is with --exclude " + blocked.Name
	if t.mustChange(blocked.Name) {
		next = liftTheHold
	}
	return problem.New("the new %s needs another version of %s, which is %s", blocked.Name, blocked.Needs, blocked.Hold).Then("%s", next)
}

func (t *Transaction) explainUnmatched(ctx context.Context, all []packages.Unmatched) error {
	var causes, absent []string
	var next string
	for _, unmatched := range all {
		name := packages.NameIn(unmatched.Spec)
		switch {
		case unmatched.Hold != "":
			causes = append(causes, unmatched.Spec+" is "+unmatched.Hold)
			next = cmp.Or(next, "to keep the hold and do without it, add --exclude "+name)
			if t.mustChange(name) {
				next = liftTheHold
			}
		case unmatched.Modular:
			causes = append(causes, unmatched.Spec+" is hidden by a module stream")
			next = "find the stream with dnf module provides " + name + ", and disable it"
		case packages.MatchesAny(t.Options.Exclude, name):
			causes = append(causes, unmatched.Spec+" is asked for, and --exclude names it too")
			next = cmp.Or(next, "leave out one of the two")
		default:
			absent = append(absent, unmatched.Spec)
		}
	}
	if len(absent) > 0 {
		causes = append(causes, "no enabled repository has "+strings.Join(absent, ", "))
		next = "enable the release's repositories on the host, or name them with --enable-repo" + subscriptionHint(ctx, t.Root)
	}
	return problem.New("%s", strings.Join(causes, "; ")).Then("%s", next)
}

var reposUnmanaged = regexp.MustCompile(`(?m)^manage_repos\s*=\s*0`)

func subscriptionHint(ctx context.Context, root string) string {
	if data, _ := os.ReadFile(filepath.Join(root, "/etc/rhsm/rhsm.conf")); reposUnmanaged.Match(data) {
		return " (subscription-manager provides none until you run: subscription-manager config --rhsm.manage_repos=1)"
	}
	if command.Exists("subscription-manager") {
		if _, err := command.Run(ctx, "subscription-manager", "identity"); err != nil {
			return " (subscription-manager does not confirm that the host is registered)"
		}
	}
	return ""
}
