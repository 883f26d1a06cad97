// Package nodestate reads what this tool and the MCO record on a Node.
package nodestate

import (
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/release"
)

// Our annotations, and the version of the JSON in them.
const (
	RunAnnotation   = "rhel-upgrade/run"
	ArmedAnnotation = "rhel-upgrade/armed"
	OwedAnnotation  = "rhel-upgrade/owed"
	FormatVersion   = 1
)

// Run is an upgrade that has taken the node out of service and not finished.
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
}

// StepCordon is the step of a run that does not have the node's turn yet.
const StepCordon = "cordon"

// Owed is a hook that has yet to succeed for a node that is back in service.
type Owed struct {
	Version int           `json:"version"`
	To      release.Minor `json:"to"`
	Hook    string        `json:"hook"`
}

// Armed says that the host will install a release during the MCO's reboot.
type Armed struct {
	Version int           `json:"version"`
	To      release.Minor `json:"to"`
}

// ReadRun returns the node's unfinished run, or nil.
func ReadRun(node *corev1.Node) (*Run, error) { return read[Run](node, RunAnnotation) }

// ReadArmed returns what the node is armed for, or nil.
func ReadArmed(node *corev1.Node) (*Armed, error) { return read[Armed](node, ArmedAnnotation) }

// ReadOwed returns what is owed for the node, or nil.
func ReadOwed(node *corev1.Node) (*Owed, error) { return read[Owed](node, OwedAnnotation) }

func read[T any](node *corev1.Node, key string) (*T, error) {
	text, present := node.Annotations[key]
	if !present {
		return nil, nil
	}
	var header struct{ Version int }
	var value T
	err := json.Unmarshal([]byte(text), &header)
	if err == nil && header.Version != FormatVersion {
		return nil, fmt.Errorf("annotation %s of node %s has format %d and this rhel-upgrade reads format %d; use the release that wrote it, or a newer one",
			key, node.Name, header.Version, FormatVersion)
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &value)
	}
	if err != nil {
		return nil, fmt.Errorf("annotation %s of node %s is unreadable (%w); remove it with: oc annotate node %s %s-", key, node.Name, err, node.Name, key)
	}
	return &value, nil
}
