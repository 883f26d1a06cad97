package cli

import (
	"regexp"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/undo"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/hoststate"

	"github.com/urfave/cli/v2"
)

func changeFlag(usage string) cli.Flag {
	return &cli.StringFlag{Category: "Record", Name: "change", Usage: usage}
}

var changeID = regexp.MustCompile(`^[[:alnum:]][\w.:-]{0,62}$`)

// readChange comes once the author is known. A rollback's is the one to undo, if the admin has named it.
func (r *nodeRun) readChange(c *cli.Context) error {
	author, id := &r.options.Author, c.String("change")
	installs := r.errand == lifecycle.ToUpgrade || r.errand == lifecycle.ToStage || r.errand == lifecycle.ToArm
	switch {
	case c.IsSet("change") && !changeID.MatchString(id):
		return cmdline.Usage("--change takes an ID of at most 63 letters, digits and . : _ -, not %q", id)
	case strings.EqualFold(id, undo.NoID) && !r.options.Rollback:
		return cmdline.Usage("--change %s stands for what has no ID, in a rollback; choose another", id)
	case id == "" && r.plan != nil:
		id = r.plan.ChangeID()
	case id == "" && installs && !r.options.Rollback:
		id = cmdline.NewChangeID()
	}
	if r.options.Rollback {
		author.Change.ID, r.options.Named = id, r.options.Named || id != ""
	} else if id != "" {
		author.Change = hoststate.ChangeRef{ID: id, Reason: author.Reason, At: time.Now().UTC().Truncate(time.Second)}
	}
	if r.options.Approved != nil {
		author.Plan = r.plan.SHA256
	}
	return nil
}
