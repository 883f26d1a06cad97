package daemon

import (
	"errors"
	"fmt"
	"reflect"

	"rhel-upgrade/test/lab/internal/guest/ondisk"
)

// The annotations through which the daemon and the controller talk.
const (
	Prefix           = "machineconfiguration.openshift.io/"
	CurrentConfig    = Prefix + "currentConfig"
	DesiredConfig    = Prefix + "desiredConfig"
	State            = Prefix + "state"
	Reason           = Prefix + "reason"
	DesiredDrain     = Prefix + "desiredDrain"
	LastAppliedDrain = Prefix + "lastAppliedDrain"
	PostConfigAction = Prefix + "post-config-action"
)

// The values of State.
const (
	Done           = "Done"
	Working        = "Working"
	Degraded       = "Degraded"
	Unreconcilable = "Unreconcilable"
)

// The values of DesiredDrain are one of these and a config's name.
const (
	Drain    = "drain-"
	Uncordon = "uncordon-"
)

// FirstAnnotationsPath holds a new Node's annotations until the daemon's first start.
const FirstAnnotationsPath = "/etc/machine-config-daemon/node-annotations.json"

// MonitorStarted is the reason of the Event that says the daemon is watching its files.
const MonitorStarted = "ConfigDriftMonitorStarted"

// Annotations are a Node's.
type Annotations map[string]string

// Settled reports whether the node is Done at its own desired config.
func (a Annotations) Settled() bool {
	return a[State] == Done && a[CurrentConfig] != "" && a[CurrentConfig] == a[DesiredConfig]
}

// Failing reports whether the daemon has given up for now.
func (a Annotations) Failing() bool { return a[State] == Degraded || a[State] == Unreconcilable }

var errUnreconcilable = errors.New("unreconcilable")

func reconcilable(from, to *ondisk.MachineConfig, hostFIPS bool) error {
	var cause string
	switch old, updated := from.Spec.Config.Storage, to.Spec.Config.Storage; {
	case to.Spec.FIPS != hostFIPS:
		cause = "detected change to FIPS flag; refusing to modify FIPS on a running cluster"
	case !reflect.DeepEqual(old.Directories, updated.Directories):
		cause = "ignition directories section contains changes"
	case !reflect.DeepEqual(old.Links, updated.Links):
		cause = "ignition links section contains changes"
	default:
		return nil
	}
	return fmt.Errorf("can't reconcile config %s with %s: %s: %w", from.Metadata.Name, to.Metadata.Name, cause, errUnreconcilable)
}

// failure is how an error shows on the Node.
func failure(err error) Annotations {
	state, reason := Degraded, err.Error()
	if errors.Is(err, errUnreconcilable) {
		state = Unreconcilable
	}
	return Annotations{State: state, Reason: reason[:min(len(reason), 2000)]}
}
