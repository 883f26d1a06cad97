package alerts

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/prometheus/common/model"
)

// managed is an alert as Alertmanager has it, with some labels more than in Prometheus.
type managed struct {
	Labels model.LabelSet
	Status struct{ SilencedBy []string }
}

// withoutSilenced leaves the matching of silences to Alertmanager. With an error it returns them all.
func (s *Source) withoutSilenced(ctx context.Context, firing []model.LabelSet) ([]model.LabelSet, error) {
	known, err := s.askAlertmanager(ctx)
	if err != nil {
		return firing, err
	}
	return slices.DeleteFunc(firing, func(alert model.LabelSet) bool {
		same := slices.DeleteFunc(slices.Clone(known), func(other managed) bool { return !other.Labels.Merge(alert).Equal(other.Labels) })
		return len(same) > 0 && !slices.ContainsFunc(same, func(other managed) bool { return len(other.Status.SilencedBy) == 0 })
	}), nil
}

func (s *Source) askAlertmanager(ctx context.Context) (known []managed, _ error) {
	ctx, cancel := context.WithTimeout(ctx, patience/2)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/api/v2/alerts", nil)
	if err != nil {
		return nil, err
	}
	response, body, err := s.Alertmanager.Do(ctx, request) //nolint:bodyclose // Do has read and closed it
	if err != nil {
		return nil, err
	} else if response.StatusCode != http.StatusOK {
		return nil, errors.New("Alertmanager answers " + response.Status)
	}
	err = json.Unmarshal(body, &known)
	return known, err
}
