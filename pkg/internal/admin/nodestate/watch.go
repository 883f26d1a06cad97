package nodestate

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/release"
)

// Watch is what a run has yet to see of a node that is back in service.
type Watch struct {
	Version   int           `json:"version"`
	To        release.Minor `json:"to"`
	Since     time.Time     `json:"since"`
	By        string        `json:"by,omitempty"`
	Workloads []Workload    `json:"workloads,omitempty"`
	Soak      bool          `json:"soak,omitempty"`
	// Change and RebootOnly are those of the run's record.
	Change     hoststate.ChangeRef `json:"change,omitzero"`
	RebootOnly bool                `json:"rebootOnly,omitempty"`
	// DaemonSets are those, by namespace/name, that worked on the node before its upgrade.
	DaemonSets []string `json:"daemonSets,omitempty"`
}

// Workload is a controller of pods, and how many of them were Ready.
type Workload struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	Ready      int    `json:"ready"`
}

// Stop asks the runs that are live when it is written to leave the node alone. They know it by its being new, not by its time.
type Stop struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	By      string    `json:"by"`
	Reason  string    `json:"reason,omitempty"`
}

// ReadWatch returns that, or nil.
func ReadWatch(node *corev1.Node) (*Watch, error) {
	return read[Watch](node, WatchAnnotation, FormatVersion)
}

// ReadStop returns the last request to stop, or nil.
func ReadStop(node *corev1.Node) (*Stop, error) {
	return read[Stop](node, StopAnnotation, FormatVersion)
}
