// Package gate decides whether the machine config pools of an OpenShift 4
// cluster are really updated. It judges by the nodes, not by what a pool or the
// operator reports, and it does no I/O.
package gate

import (
	"cmp"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/release"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
)

// Snapshot is the part of a cluster that the gate judges. Anything may be absent.
type Snapshot struct {
	ClusterVersion *configv1.ClusterVersion
	Operators      []configv1.ClusterOperator
	// OSImages is the ConfigMap openshift-machine-config-operator/machine-config-osimageurl.
	OSImages *corev1.ConfigMap
	Pools    []mcfgv1.MachineConfigPool
	// Configs are those that pools and nodes name. Their spec.config is not needed.
	Configs []mcfgv1.MachineConfig
	Nodes   []corev1.Node
	// DaemonPods are those of the machine-config daemon. A node is not faulted for having none here.
	DaemonPods []corev1.Pod
	// ReadAt is when the cluster was read, if known. It tells a pod that has recovered from one between two crashes.
	ReadAt time.Time
}

// Release is the version that the cluster is at or moving to, or "" if unknown.
func (s *Snapshot) Release() string {
	if s.ClusterVersion == nil {
		return ""
	}
	return s.ClusterVersion.Status.Desired.Version
}

// requestedUpdate is "" once the cluster has accepted the request, which then stays in the spec.
func (s *Snapshot) requestedUpdate() string {
	if s.Release() == "" || s.ClusterVersion.Spec.DesiredUpdate == nil {
		return ""
	}
	want, have := s.ClusterVersion.Spec.DesiredUpdate, s.ClusterVersion.Status.Desired
	if want.Version == have.Version || (want.Image != "" && want.Image == have.Image) {
		return ""
	}
	return cmp.Or(want.Version, want.Image)
}

// APIServerVersion is the Kubernetes version that the API server runs, or "" if unknown.
func (s *Snapshot) APIServerVersion() string {
	return s.operandVersion("kube-apiserver", "kube-apiserver")
}

// Config returns the MachineConfig of that name, or nil.
func (s *Snapshot) Config(name string) *mcfgv1.MachineConfig {
	for i := range s.Configs {
		if name != "" && s.Configs[i].Name == name {
			return &s.Configs[i]
		}
	}
	return nil
}

// releaseOfNode is that of its current config, or "" if unknown.
func (s *Snapshot) releaseOfNode(node *corev1.Node) string {
	if config := s.Config(node.Annotations[nodestate.CurrentConfig]); config != nil {
		return config.Annotations[release.VersionAnnotation]
	}
	return ""
}

func (s *Snapshot) operandVersion(operator, operand string) string {
	for i := range s.Operators {
		for _, version := range s.Operators[i].Status.Versions {
			if s.Operators[i].Name == operator && version.Name == operand {
				return version.Version
			}
		}
	}
	return ""
}

// OS is the kind of operating system that a node runs.
type OS string

// The kinds of operating system. RHEL is the package-based one.
const (
	RHEL    OS = "rhel"
	CoreOS  OS = "coreos"
	Windows OS = "windows"
	Unknown OS = "unknown"
)

// OSOf tells a node's OS by its osImage, as from 4.19 the os_id label is "rhel" on CoreOS too.
// The label decides only where a subscription has rebranded the osImage, which never happens to CoreOS.
func OSOf(node *corev1.Node) OS {
	info := &node.Status.NodeInfo
	image := strings.ToLower(info.OSImage)
	switch {
	case strings.HasPrefix(image, "windows"), info.OperatingSystem == "windows", node.Labels[corev1.LabelOSStable] == "windows":
		return Windows
	case strings.Contains(image, "coreos"):
		return CoreOS
	case strings.HasPrefix(image, "red hat enterprise linux"), image != "" && node.Labels["node.openshift.io/os_id"] == "rhel":
		return RHEL
	}
	return Unknown
}

var driftReasons = []string{
	"unexpected on-disk state",
	"content mismatch for file",
	"mode mismatch for file",
	"could not stat file",
	"could not read file",
	"couldn't decode file",
	"state validation:",
	", but systemd reports ",
}

// IsDrift reports whether a node's reason annotation says that the files or
// units on its disk differ from its config.
func IsDrift(reason string) bool {
	if strings.Contains(reason, "expected target osImageURL") || strings.Contains(reason, "missing expected kernel arguments") {
		return false // MCD calls these on-disk state too
	}
	for _, fragment := range driftReasons {
		if strings.Contains(reason, fragment) {
			return true
		}
	}
	return false
}
