// Package alerts asks a Prometheus-compatible API which alerts are firing.
package alerts

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"rhel-upgrade/pkg/internal/common/redact"
)

// Severities are those that can hold a run, the worst first.
var Severities = []string{"critical", "warning", "info"}

const patience = 20 * time.Second

// Source is one API, and the admin's choice among its alerts. It serves one goroutine at a time.
type Source struct {
	// Find is asked until it has succeeded. A nil transport is the system's.
	Find func(context.Context) (address string, _ http.RoundTripper, _ error)
	// Severity is the least that counts, and Ignore has globs for the names that do not.
	Severity string
	Ignore   []string

	api prometheus.API
}

// Firing names the alerts that hold a run.
func (s *Source) Firing(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	samples, err := s.query(ctx)
	if err != nil {
		return nil, errors.New(redact.String(fmt.Sprintf("%.400s", err)))
	}
	var names []string
	for _, sample := range samples {
		name, rank := string(sample.Metric[model.AlertNameLabel]), slices.Index(Severities, strings.ToLower(string(sample.Metric["severity"])))
		if rank >= 0 && rank <= slices.Index(Severities, s.Severity) && !slices.ContainsFunc(s.Ignore, func(pattern string) bool {
			matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
			return matched
		}) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (s *Source) query(ctx context.Context) (model.Vector, error) {
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	// With no time, the server's own clock counts.
	value, warnings, _, err := s.api.Query(ctx, `ALERTS{alertstate="firing"}`, time.Time{})
	samples, isVector := value.(model.Vector)
	switch {
	case err != nil:
		return nil, err
	case len(warnings) > 0: // as Thanos answers when a Prometheus behind it does not
		return nil, fmt.Errorf("its answer is partial: %s", warnings[0])
	case !isVector:
		return nil, errors.New("its answer is no list of alerts")
	}
	return samples, nil
}

func (s *Source) connect(ctx context.Context) error {
	if s.api != nil {
		return nil
	}
	address, transport, err := s.Find(ctx)
	if err != nil {
		return err
	}
	// A redirect could lead a token or a password elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	retrying := retryablehttp.NewClient()
	retrying.Logger, retrying.RetryMax, retrying.ErrorHandler = nil, 2, retryablehttp.PassthroughErrorHandler
	retrying.HTTPClient = &http.Client{Transport: transport, CheckRedirect: stay}
	client, err := api.NewClient(api.Config{Address: address, Client: &http.Client{Transport: &retryablehttp.RoundTripper{Client: retrying}, CheckRedirect: stay}})
	if err == nil {
		s.api = prometheus.NewAPI(client)
	}
	return err
}
