// Package alerts asks a Prometheus-compatible API which alerts are firing.
package alerts

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/redact"
)

// Severities are those that can hold a run, the worst first.
var Severities = []string{"critical", "warning", "info"}

const patience = 20 * time.Second

// Source is where alerts are read, and the admin's choice among them. It serves one goroutine at a time.
type Source struct {
	Prometheus *Endpoint
	// Alertmanager is nil if silences do not count.
	Alertmanager *Endpoint
	PlatformOnly bool
	// Severity is the least that counts, and Ignore has globs for the names that do not.
	Severity string
	Ignore   []string
}

// Firing names the alerts that hold a run, each with its namespace.
func (s *Source) Firing(ctx context.Context) ([]string, error) {
	firing, err := s.query(ctx)
	if err != nil {
		return nil, errors.New(briefly(err))
	}
	firing = slices.DeleteFunc(firing, func(alert model.LabelSet) bool { return !s.counts(alert) })
	var silencesErr error
	if len(firing) > 0 && s.Alertmanager != nil {
		firing, silencesErr = s.withoutSilenced(ctx, firing)
	}
	var names []string
	for _, alert := range firing {
		namespace := string(alert["namespace"])
		names = append(names, layout.OneLine(string(alert[model.AlertNameLabel])+layout.LabelIf(namespace != "", " in "+namespace)))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if silencesErr != nil {
		names[len(names)-1] += " (silences cannot be read: " + briefly(silencesErr) + ")"
	}
	return names, nil
}

func briefly(err error) string { return redact.String(fmt.Sprintf("%.400s", err)) }

func (s *Source) counts(alert model.LabelSet) bool {
	rank := slices.Index(Severities, strings.ToLower(string(alert["severity"])))
	ignored := slices.ContainsFunc(s.Ignore, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(string(alert[model.AlertNameLabel])))
		return matched
	})
	return rank >= 0 && rank <= slices.Index(Severities, s.Severity) && !ignored && (!s.PlatformOnly || ofThePlatform(alert))
}

func (s *Source) query(ctx context.Context) (firing []model.LabelSet, _ error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// With no time, the server's own clock counts.
	value, warnings, _, err := prometheus.NewAPI(s.Prometheus).Query(ctx, `ALERTS{alertstate="firing"}`, time.Time{})
	samples, isVector := value.(model.Vector)
	switch {
	case err != nil:
		return nil, err
	case len(warnings) > 0: // as Thanos answers when a Prometheus behind it does not
		return nil, fmt.Errorf("its answer is partial: %s", warnings[0])
	case !isVector:
		return nil, errors.New("its answer is no list of alerts")
	}
	for _, sample := range samples {
		delete(sample.Metric, model.MetricNameLabel)
		delete(sample.Metric, "alertstate")
		firing = append(firing, model.LabelSet(sample.Metric))
	}
	return firing, nil
}
