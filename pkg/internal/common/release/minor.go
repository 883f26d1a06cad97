// Package release holds what each OpenShift 4 minor needs on a RHEL worker.
package release

import (
	"fmt"
	"regexp"
	"strconv"
)

// Minor is the Y of OpenShift 4.Y.
type Minor int

// The releases that have RHEL workers.
const (
	Oldest Minor = 2
	Newest Minor = 18
)

// The annotations in which a MachineConfig says what rendered it.
const (
	VersionAnnotation    = "machineconfiguration.openshift.io/release-image-version"
	ControllerAnnotation = "machineconfiguration.openshift.io/generated-by-controller-version"
)

var (
	openShiftVersion = regexp.MustCompile(`^[vV]?4\.(\d{1,3})(?:$|[.+-])`)
	kubeVersion      = regexp.MustCompile(`^(?:[a-z-]+://)?v?1\.(\d{1,3})(?:$|[.+-])`)
)

// ParseMinor reads "4.18" or a full version such as "4.18.3".
func ParseMinor(version string) (Minor, error) {
	match := openShiftVersion.FindStringSubmatch(version)
	if match == nil {
		return 0, fmt.Errorf("%q is not an OpenShift 4 release; write it like 4.18", version)
	}
	y, err := strconv.Atoi(match[1])
	return Minor(y), err
}

func (m Minor) String() string { return "4." + strconv.Itoa(int(m)) }

// MarshalText keeps the familiar spelling in JSON.
func (m Minor) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText is the reverse of MarshalText.
func (m *Minor) UnmarshalText(text []byte) (err error) {
	*m, err = ParseMinor(string(text))
	return err
}

// Kube is the minor of the release's Kubernetes, kubelet and CRI-O.
func (m Minor) Kube() int {
	if m <= 2 { // no release shipped Kubernetes 1.15
		return int(m) + 12
	}
	return int(m) + 13
}

// KubeMinor reads the minor of a version such as "v1.31.4+abc" or "cri-o://1.31.4-9".
func KubeMinor(version string) (int, error) {
	match := kubeVersion.FindStringSubmatch(version)
	if match == nil {
		return 0, fmt.Errorf("%q is not a Kubernetes 1.x version", version)
	}
	return strconv.Atoi(match[1])
}

var repository = regexp.MustCompile(`^(?:rhocp-(4\.\d+)-for-rhel-\d+-\w+|rhel-7-server-ose-(4\.\d+))-rpms$`)

// OfRepository is the release whose packages one of Red Hat's repositories has. For any other it is zero.
func OfRepository(id string) Minor {
	match := repository.FindStringSubmatch(id)
	if match == nil {
		return 0
	}
	minor, _ := ParseMinor(match[1] + match[2])
	return minor
}
