// Package nodestate reads what this tool and the MCO record on a Node.
package nodestate

import (
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/release"
)

// Our annotations, and the versions of the JSON in them.
const (
	RunAnnotation    = "rhel-upgrade/run"
	ArmedAnnotation  = "rhel-upgrade/armed"
	OwedAnnotation   = "rhel-upgrade/owed"
	StagedAnnotation = "rhel-upgrade/staged"
	WatchAnnotation  = "rhel-upgrade/watch"
	StopAnnotation   = "rhel-upgrade/stop"
	FormatVersion    = 1
	// RunVersion only adds to version 1, but a release that passed over those fields would take a rollback for an upgrade.
	RunVersion = 2
	// ArmedVersion only adds too, but such a release would take a patch release for its minor.
	ArmedVersion = 2
)

// Run is an upgrade or a rollback that has taken the node out of service and not finished.
type Run struct {
	Version int           `json:"version"`
	To      release.Minor `json:"to"`
	// Step is the last step that began. It stays StepCordon until the pool has been counted with the cordon in place.
	Step string `json:"step"`
	// OwnsCordon is written in the same update as the cordon itself.
	OwnsCordon bool `json:"ownsCordon"`
	// Changed is written before the install starts. From then on only success lifts the cordon.
	Changed bool      `json:"changed"`
	Started time.Time `json:"started"`

	Rollback bool `json:"rollback,omitempty"`
	// Problem is why Step failed, if it did.
	Problem string    `json:"problem,omitempty"`
	Before  *Baseline `json:"before,omitempty"`
	// InPlace says that the node was not drained, and is cordoned only if the run fails.
	InPlace bool `json:"inPlace,omitempty"`
	// RebootOnly says that its installs have had no package to change.
	RebootOnly bool `json:"rebootOnly,omitempty"`
	// Change is the one that it installs or undoes.
	Change hoststate.ChangeRef `json:"change,omitzero"`
	// By is whose run last took the node.
	By string `json:"by,omitempty"`
	// Workloads are those of the pods that the drain evicts, if the run is to wait for them.
	Workloads []Workload `json:"workloads,omitempty"`
}

// Baseline is what worked before the run's first install, and has to work again.
type Baseline struct {
	Units []string `json:"units,omitempty"`
	// DaemonSets has, by namespace/name, the start of the ID of a container that each had in Boot.
	// A pod that still shows it in a later boot is Ready only because the kubelet has not reported on it yet.
	DaemonSets map[string]string `json:"daemonSets,omitempty"`
	Boot       string            `json:"boot"`
}

// StepCordon is the step of a run that does not have the node's turn yet.
const StepCordon = "cordon"

// Owed is a hook that has yet to succeed for a node that is back in service.
type Owed struct {
	Version int                 `json:"version"`
	To      release.Minor       `json:"to"`
	Hook    string              `json:"hook"`
	Change  hoststate.ChangeRef `json:"change,omitzero"`
}

// Armed says that the host will install a release during the MCO's reboot.
type Armed struct {
	Version int           `json:"version"`
	To      release.Minor `json:"to"`
	// Patch is zero for a new minor.
	Patch int `json:"patch,omitempty"`
	// Problem is why it did not, once a run has heard that from the host.
	Problem string `json:"problem,omitempty"`
	// At is how the node was when it was armed. The host cannot tell the Node that it has installed a patch release, so that is read from what has changed.
	At Marks `json:"at,omitzero"`
}

// Marks are what an update, a reboot and an install change in a Node.
type Marks struct {
	Boot    string `json:"boot"`
	Config  string `json:"config"`
	OSImage string `json:"osImage"`
	Kubelet string `json:"kubelet"`
	Runtime string `json:"runtime"`
}

// MarksOf takes the OS image of the node's current config.
func MarksOf(node *corev1.Node, osImage string) Marks {
	info := &node.Status.NodeInfo
	return Marks{info.BootID, node.Annotations[CurrentConfig], osImage, info.KubeletVersion, info.ContainerRuntimeVersion}
}

// Target is the release that it waits for.
func (a *Armed) Target() release.Version { return release.Version{Minor: a.To, Patch: a.Patch} }

// WaitsForMinor is false of nil.
func (a *Armed) WaitsForMinor(to release.Minor) bool {
	return a != nil && a.Problem == "" && a.Target() == release.Version{Minor: to}
}

// Staged says what the host has downloaded for a later upgrade.
type Staged struct {
	Version  int           `json:"version"`
	To       release.Minor `json:"to"`
	Since    time.Time     `json:"since"`
	Packages int           `json:"packages"`
	// Patching has the options that chose them, and Plan the SHA-256 of the saved plan that did.
	Patching string              `json:"patching,omitempty"`
	Plan     string              `json:"plan,omitempty"`
	Change   hoststate.ChangeRef `json:"change,omitzero"`
}

// ReadStaged returns that, or nil.
func ReadStaged(node *corev1.Node) (*Staged, error) {
	return read[Staged](node, StagedAnnotation, FormatVersion)
}

// ReadRun returns the node's unfinished run in today's format, or nil.
func ReadRun(node *corev1.Node) (*Run, error) {
	run, err := read[Run](node, RunAnnotation, RunVersion)
	if run != nil {
		run.Version = RunVersion
	}
	return run, err
}

// ReadArmed returns what the node is armed for, or nil.
func ReadArmed(node *corev1.Node) (*Armed, error) {
	return read[Armed](node, ArmedAnnotation, ArmedVersion)
}

// ReadOwed returns what is owed for the node, or nil.
func ReadOwed(node *corev1.Node) (*Owed, error) {
	return read[Owed](node, OwedAnnotation, FormatVersion)
}

func read[T any](node *corev1.Node, key string, newest int) (*T, error) {
	text, present := node.Annotations[key]
	if !present {
		return nil, nil
	}
	var header struct{ Version int }
	var value T
	err := json.Unmarshal([]byte(text), &header)
	if err == nil && (header.Version < 1 || header.Version > newest) {
		return nil, fmt.Errorf("annotation %s of node %s has format %d and this rhel-upgrade reads formats up to %d; use the release that wrote it, or a newer one",
			key, node.Name, header.Version, newest)
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &value)
	}
	if err != nil {
		return nil, fmt.Errorf("annotation %s of node %s is unreadable (%w); remove it with: oc annotate node %s %s-", key, node.Name, err, node.Name, key)
	}
	return &value, nil
}
