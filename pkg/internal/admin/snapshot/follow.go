package snapshot

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/login"
)

const (
	retryInterval = 500 * time.Millisecond
	// firstContact bounds the wait for a server that has never answered, which may be the wrong address.
	firstContact = time.Minute
	// refusalGrace allows for a restarted server, which refuses everyone until it has loaded its roles.
	refusalGrace = 10 * time.Second
)

// Follow calls visit with the cluster as it is, and again after each change or a few quiet seconds,
// until visit is done or fails, or ctx ends. Snapshots share memory, so visit
// must not change them. Follow outlasts an API server's restart.
func (l *Live) Follow(ctx context.Context, visit func(*gate.Snapshot) (done bool, err error)) error {
	return l.FollowAndTell(ctx, visit, func(error) {})
}

// FollowAndTell is Follow, and also tells of each failure that it goes on from.
func (l *Live) FollowAndTell(ctx context.Context, visit func(*gate.Snapshot) (done bool, err error), failed func(error)) error {
	var visitErr error
	err := l.follow(ctx, func(s *gate.Snapshot) (done bool, _ error) {
		done, visitErr = visit(s)
		return done || visitErr != nil, nil
	}, failed)
	if visitErr != nil {
		return visitErr
	}
	return err
}

// follow takes an error from visit as the API server's, and tries again.
func (l *Live) follow(ctx context.Context, visit func(*gate.Snapshot) (bool, error), failed func(error)) error {
	start := time.Now()
	var reached, mayBeRestart bool
	var refusedSince time.Time
	var outage error
	for ctx.Err() == nil {
		began := time.Now()
		err := l.mirrorOnce(ctx, func(s *gate.Snapshot) (bool, error) {
			reached, outage = true, nil
			return visit(s)
		})
		// A refusal after a while of being served, or after an outage, can be a restart.
		if reached && time.Since(began) > refusalGrace {
			mayBeRestart, refusedSince = true, time.Time{}
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			continue
		case !reached && (refusal(err) || time.Since(start) > firstContact):
			return err
		case !refusal(err):
			mayBeRestart, refusedSince = true, time.Time{}
		case !mayBeRestart:
			return err
		case refusedSince.IsZero():
			refusedSince = time.Now()
		case time.Since(refusedSince) > refusalGrace:
			return err
		}
		outage = err
		failed(err)
		pause(ctx, retryInterval)
	}
	if outage != nil {
		return fmt.Errorf("%w; the last try failed: %w", ctx.Err(), outage)
	}
	return ctx.Err()
}

// refusal reports whether trying again would get the same answer.
func refusal(err error) bool {
	return login.Lasting(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// Await follows the cluster until it passes a judge, and a fresh read
// agrees. It calls waiting, if not nil, whenever the findings change. With an
// error it returns the last report, which has not passed and is zero if the
// cluster was never read.
func (l *Live) Await(ctx context.Context, judge func(*gate.Snapshot) (gate.Report, error), waiting func(gate.Report)) (gate.Report, error) {
	var last gate.Report
	var badQuestion error
	err := l.follow(ctx, func(s *gate.Snapshot) (bool, error) {
		report, err := judge(s)
		if report.Passed {
			// Each kind has its own watch, and one can lag behind another.
			if s, err = l.Read(ctx); err != nil {
				return false, err
			}
			report, err = judge(s)
		}
		badQuestion = err
		if err != nil {
			return true, nil
		}
		if !report.Passed && waiting != nil && !slices.Equal(report.Findings, last.Findings) {
			waiting(report)
		}
		last = report
		return report.Passed, nil
	}, func(error) {})
	if badQuestion != nil {
		return last, badQuestion
	}
	return last, err
}
