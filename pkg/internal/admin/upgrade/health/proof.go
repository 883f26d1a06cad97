package health

import (
	"cmp"
	"context"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
)

// exitingPatience is for a service that exits only until what it needs is up.
const exitingPatience = 20 * time.Second

// Proof is one wait for a node to be sound.
type Proof struct {
	checks Checks
	// exiting has when each service was first seen to exit, by boot.
	exiting map[string]time.Time
}

// NewProof begins one.
func (c Checks) NewProof() *Proof { return &Proof{checks: c, exiting: map[string]time.Time{}} }

// Missing names what a look still lacks, or fails if waiting is of no use. booted says that the host runs what this run has followed.
func (p *Proof) Missing(ctx context.Context, l Look, booted bool) (string, error) {
	facts, run := l.Facts, l.Facts.Run
	if facts.Stopping {
		return "the host to finish shutting down", nil
	}
	if err := p.checkNoneKeepsExiting(facts); err != nil {
		return "", err
	}
	if facts.Installing && facts.InEffect() && run.InPlace {
		return "the install to end", nil
	}
	ofBefore, err := p.checks.MissingOfBefore(ctx, l)
	switch {
	case err != nil:
		return "", err
	case len(facts.Exiting) > 0:
		return facts.Exiting[0].Unit + " to stay up (" + facts.Exiting[0].LastError + ")", nil
	case booted && run.Problem != nil:
		return "", run.Problem
	case booted && run.Promise != nil:
		return "the host to check which kernel and fixes it runs", nil
	case booted && len(run.Kernels) > 0:
		return "the new kernel to be erased", nil
	case booted || l.Record != nil:
		return cmp.Or(l.MissingEvidence(), ofBefore), nil
	}
	return l.MissingHealth(), nil
}

func (p *Proof) checkNoneKeepsExiting(facts *agent.Facts) error {
	for _, exit := range facts.Exiting {
		key := facts.BootID + exit.Unit
		p.exiting[key] = cmp.Or(p.exiting[key], time.Now())
		if time.Since(p.exiting[key]) >= exitingPatience {
			return problem.New("%s keeps exiting: %s", exit.Unit, exit.LastError).
				Then("see journalctl -b -u %s on the host, remove the cause, then run this again", exit.Unit)
		}
	}
	return nil
}
