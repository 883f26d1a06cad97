// Package site holds the names and addresses that all parts of the lab agree on.
package site

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Addresses. Nodes reach ServicesIP only through the proxy.
const (
	NodeNetwork     = "10.77.0.0/24"
	GatewayIP       = "10.77.0.1"
	ServicesNetwork = "10.88.0.0/24"
	ServicesIP      = "10.88.0.1"
	Bridge          = "br0"
	APIHost         = "api.lab.test"
	APIURL          = "https://" + APIHost + ":6443"
	ControlAddress  = "127.0.0.1:7000"
	MaxNodes        = 60
)

// The proxy and what lies behind it.
const (
	ProxyHost        = "proxy.lab.test"
	ProxyAddress     = ProxyHost + ":3128"
	ProxyUser        = "proxyuser"
	ProxyPassword    = "lab-proxy-s3cret"
	ProxyURL         = "http://" + ProxyUser + ":" + ProxyPassword + "@" + ProxyAddress
	NoProxy          = ".cluster.local,.svc," + NodeNetwork + ",127.0.0.1," + APIHost + ",localhost"
	RegistryHost     = "registry.lab.test"
	RegistryUser     = "puller"
	RegistryPassword = "lab-registry-s3cret"
	RepoHost         = "repo.lab.test"
)

// Repository IDs.
const (
	RepoBase     = "rhel-8-for-x86_64-baseos-rpms"
	Repo417      = "rhocp-4.17-for-rhel-8-x86_64-rpms"
	Repo418      = "rhocp-4.18-for-rhel-8-x86_64-rpms"
	Repo419      = "rhocp-4.19-for-rhel-8-x86_64-rpms"
	RepoErrata   = "errata"
	RepoPatch    = "patch"
	RepoBadSig   = "badsig"
	RepoLegacy   = "legacy"
	RepoSecurity = "security"
	// RepoLater is RepoSecurity once another erratum has come.
	RepoLater = "security-later"
	// RepoUpdate has what the release Patch brings.
	RepoUpdate = "update"
)

// Image repositories.
const (
	PauseRepository    = RegistryHost + "/ocp/pod"
	DaemonRepository   = RegistryHost + "/ocp/machine-config-operator"
	UnitRepository     = RegistryHost + "/ocp/runtimecfg"
	WorkloadRepository = RegistryHost + "/apps/web"
)

// Objects in the cluster.
const (
	MCONamespace      = "openshift-machine-config-operator"
	WorkloadNamespace = "workload"
	WorkloadName      = "web"
	MasterNode        = "master-0"
	CoreOSNode        = "coreos-0"
)

// Images are the full references of the images in the registry.
type Images struct {
	Pause    string // by digest; CRI-O's pause_image
	Daemon   string // by digest; the machine-config daemon
	OldUnit  string // by digest; named by an enabled unit of the 4.17 config
	Unit     string // by digest; named by an enabled unit of the 4.18 config
	Workload string // by tag
}

// Release is an OpenShift release and the versions that go with it.
type Release struct {
	Version, Kubernetes, CRIO, ControllerHash, OSImage string
}

// The cluster has gone from Old to New, and can be told to go on to Patch.
var (
	Old = Release{"4.17.9", "1.30.3", "1.30.8", "4f1c0a7be2d9356c88e0b1a4d7f2963c5e0a8b17",
		RegistryHost + "/ocp/rhel-coreos@sha256:" + strings.Repeat("0417", 16)}
	New = Release{"4.18.3", "1.31.4", "1.31.5", "9b3e6d2f70a1c845e9d2b6f01c7a3e58d4f9c218",
		RegistryHost + "/ocp/rhel-coreos@sha256:" + strings.Repeat("0418", 16)}
	Patch = Release{"4.18.5", New.Kubernetes, "1.31.6", New.ControllerHash,
		RegistryHost + "/ocp/rhel-coreos@sha256:" + strings.Repeat("4185", 16)}
)

// Scenarios.
const (
	Skew    = "skew"
	Stuck   = "stuck"
	Drift   = "drift"
	Paused  = "paused"
	Current = "current"
	// Hosts has no cluster at all.
	Hosts = "hosts"
)

// Shape is what a lab is asked to be.
type Shape struct {
	Nodes          int
	Scenario       string
	MaxUnavailable int
	Real           RealMCO
}

// Check says what is wrong with the shape, if anything.
func (s Shape) Check() error {
	switch {
	case s.Nodes < 1 || s.Nodes > MaxNodes:
		return fmt.Errorf("a lab has 1 to %d nodes, not %d", MaxNodes, s.Nodes)
	case !slices.Contains([]string{Skew, Stuck, Drift, Paused, Current, Hosts}, s.Scenario):
		return fmt.Errorf("unknown scenario %q: choose skew, stuck, drift, paused, current or hosts", s.Scenario)
	case s.MaxUnavailable < 1:
		return fmt.Errorf("max-unavailable must be 1 or more, not %d", s.MaxUnavailable)
	}
	return s.Real.check()
}

// Flags gives the shape as options of the lab command.
func (s Shape) Flags() []string {
	return []string{
		"--nodes", strconv.Itoa(s.Nodes), "--scenario", s.Scenario, "--max-unavailable", strconv.Itoa(s.MaxUnavailable),
		"--real-mcd", s.Real.Daemon, "--real-mcc", s.Real.Controller,
	}
}

// NodeNames lists the RHEL workers.
func (s Shape) NodeNames() []string {
	names := make([]string, s.Nodes)
	for i := range names {
		names[i] = "rhel-" + strconv.Itoa(i)
	}
	return names
}

// NodeNumber is the last byte of a node's address, or 0 for a name that no lab has.
func NodeNumber(name string) int {
	switch name {
	case MasterNode:
		return 2
	case CoreOSNode:
		return 3
	}
	if i := slices.Index(Shape{Nodes: MaxNodes}.NodeNames(), name); i >= 0 {
		return 10 + i
	}
	return 0
}

// NodeIP is a node's address, or "" for a name that no lab has.
func NodeIP(name string) string {
	if n := NodeNumber(name); n != 0 {
		return "10.77.0." + strconv.Itoa(n)
	}
	return ""
}

// Hosts is the hosts file of the admin's machine and of every node.
func (s Shape) Hosts() string {
	lines := []string{
		"127.0.0.1 localhost admin",
		GatewayIP + " " + APIHost + " " + ProxyHost,
		ServicesIP + " " + RegistryHost + " " + RepoHost,
	}
	for _, name := range append(s.NodeNames(), MasterNode, CoreOSNode) {
		lines = append(lines, NodeIP(name)+" "+name)
	}
	return strings.Join(lines, "\n") + "\n"
}

// FastStopFile, on a node, turns off the pause in its shutdown.
const FastStopFile = "/etc/lab/fast-stop"

// ThriftyGo is the environment of the lab's own Go daemons. Several labs share a few cores, so memory is
// cheaper than collecting it, and a second thread would mostly wake and wait.
var ThriftyGo = []string{"GOGC=400", "GOMAXPROCS=1"}

// KernelErratum is that of the guest's newer kernel.
const KernelErratum = "RHSA-2031:0301"
