package daemon

import (
	"reflect"
	"slices"

	"rhel-upgrade/test/lab/internal/guest/ondisk"
)

// difference is printed to the journal with its field names, so they are those of the recorded line.
type difference struct {
	osUpdate, kargs, fips, passwd, files, units, kernelType, extensions, oclEnabled, revertFromOCL bool //nolint:unused // printed
}

func differenceOf(from, to *ondisk.MachineConfig, forced bool) difference {
	return difference{
		osUpdate: forced || from.Spec.OSImageURL != to.Spec.OSImageURL,
		kargs:    !slices.Equal(from.Spec.KernelArguments, to.Spec.KernelArguments),
		files:    len(changedFiles(from, to)) > 0,
		units:    !reflect.DeepEqual(from.Spec.Config.Systemd.Units, to.Spec.Config.Systemd.Units),
	}
}

func changedFiles(from, to *ondisk.MachineConfig) (paths []string) {
	old, updated := from.Spec.Config.Storage.Files, to.Spec.Config.Storage.Files
	for _, file := range slices.Concat(old, updated) {
		same := func(other ondisk.File) bool { return reflect.DeepEqual(file, other) }
		if !slices.ContainsFunc(old, same) || !slices.ContainsFunc(updated, same) {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// action is what follows the writing of a config.
type action struct {
	Type   string
	Reload struct{ ServiceName string }
}

const (
	actionNone   = "None"
	actionReload = "Reload"
	actionReboot = "Reboot"
)

// filePolicy spares a change to one file the reboot.
type filePolicy struct {
	Path    string
	Actions []action
}

func actionFor(change difference, files []string, policies []filePolicy) action {
	if change.osUpdate || change.kargs || change.units {
		return action{Type: actionReboot}
	}
	next := action{Type: actionNone}
	for _, path := range files {
		i := slices.IndexFunc(policies, func(policy filePolicy) bool { return policy.Path == path })
		if i < 0 {
			return action{Type: actionReboot}
		} else if own := policies[i].Actions[0]; own.Type != actionNone {
			next = own
		}
	}
	return next
}
