package report

import (
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/common/release"
)

// Metrics writes a report in Prometheus's text format. passed has the gate's verdict on each pool alone.
func Metrics(w io.Writer, r gate.Report, passed map[string]bool, now time.Time) error {
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, labels ...string) func(float64, ...string) {
		vector := prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: "rhel_upgrade", Name: name, Help: help}, labels)
		registry.MustRegister(vector)
		return func(value float64, values ...string) {
			for i := range values {
				values[i] = strings.ToValidUTF8(values[i], "?")
			}
			vector.WithLabelValues(values...).Add(value)
		}
	}
	gauge("status_timestamp_seconds", "When these figures were taken.")(float64(now.Unix()))
	verdict := gauge("gate_passed", "1 if the pool is really updated.", "pool")
	findings := gauge("findings", "How many findings there are of a code.", "code", "severity")
	skew := gauge("kubelet_skew_minors", "How many minor releases the kubelet is behind the API server.", "node", "pool", "os")
	patchSkew := gauge("patch_levels_behind", "How many patch levels a RHEL worker's kubelet or CRI-O is behind the CoreOS nodes of its release.", "node", "pool", "program")
	age := gauge("run_age_seconds", "How long ago an unfinished run took the node, or its soak began.", "node", "pool")
	alive := gauge("run_alive", "1 if a run is at work on the node, and 0 if one was abandoned there.", "node")
	overdue := gauge("armed_install_overdue", "1 if an armed node has been given its new config and has not installed its packages yet.", "node", "pool")

	pools := map[string]gate.Pool{}
	for _, pool := range r.Pools {
		pools[pool.Name] = pool
		verdict(oneIf(passed[pool.Name]), pool.Name)
	}
	for _, finding := range r.Findings {
		findings(1, string(finding.Code), string(finding.Severity))
	}
	for _, node := range r.Nodes {
		if node.Skew != nil {
			skew(float64(*node.Skew), node.Name, node.Pool, string(node.OS))
		}
		if behind := node.PatchSkew; behind != nil {
			patchSkew(float64(behind.Kubelet), node.Name, node.Pool, "kubelet")
			patchSkew(float64(behind.Runtime), node.Name, node.Pool, "cri-o")
		}
		if run := cmp.Or(node.Run, node.Soak); run != nil {
			age(max(now.Sub(run.Started).Round(time.Second).Seconds(), 0), node.Name, node.Pool)
		}
		if pool := pools[node.Pool]; node.Armed != "" {
			armed, _ := release.ParseVersion(node.Armed)
			coming, _ := release.ParseVersion(pool.ConfigRelease)
			given := node.DesiredConfig == pool.Config && coming.Reaches(armed)
			draining := node.ConfigState == gate.ConfigUpdating && node.Ready != nil && *node.Ready
			overdue(oneIf(given && !draining), node.Name, node.Pool)
		}
	}
	for _, run := range r.Activity {
		for _, node := range run.Nodes {
			if run.Alive != nil {
				alive(oneIf(*run.Alive), node)
			}
		}
	}
	families, err := registry.Gather()
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return err
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
