package lab

import "rhel-upgrade/test/lab/internal/site"

// Scenarios.
const (
	Skew    = site.Skew
	Stuck   = site.Stuck
	Drift   = site.Drift
	Paused  = site.Paused
	Current = site.Current
	Hosts   = site.Hosts
)

// The releases that a plain host can be reset to.
var (
	OldRelease = site.Old.Version
	NewRelease = site.New.Version
)

// PatchRelease is the one that Update moves the cluster to.
var PatchRelease = site.Patch.Version

// The proxy, and the registry and repository server behind it.
const (
	ProxyAddress     = site.ProxyAddress // host:port
	ProxyUser        = site.ProxyUser
	ProxyPassword    = site.ProxyPassword
	ProxyURL         = site.ProxyURL // with the user and password
	RegistryHost     = site.RegistryHost
	RegistryUser     = site.RegistryUser
	RegistryPassword = site.RegistryPassword
	RepoHost         = site.RepoHost
)

// Repository IDs. Each is defined on a node in /etc/yum.repos.d/ID.repo; those from RepoErrata on are disabled.
const (
	RepoBase     = site.RepoBase
	Repo417      = site.Repo417
	Repo418      = site.Repo418
	Repo419      = site.Repo419
	RepoErrata   = site.RepoErrata
	RepoPatch    = site.RepoPatch
	RepoBadSig   = site.RepoBadSig
	RepoLegacy   = site.RepoLegacy
	RepoSecurity = site.RepoSecurity
	RepoLater    = site.RepoLater
	RepoUpdate   = site.RepoUpdate
)

// Image repositories. Lab.Images has the full references, whose digests depend on the build.
const (
	PauseRepository    = site.PauseRepository
	DaemonRepository   = site.DaemonRepository
	UnitRepository     = site.UnitRepository
	WorkloadRepository = site.WorkloadRepository
)

// Objects in the cluster.
const (
	MCONamespace      = site.MCONamespace
	WorkloadNamespace = site.WorkloadNamespace
	WorkloadName      = site.WorkloadName // the Deployment, its budget and its pods' app label
	MasterNode        = site.MasterNode
	CoreOSNode        = site.CoreOSNode
)

// ScriptletHook is run on a node by cri-o's scriptlets, with "pre" or "post", if it exists.
const ScriptletHook = "/etc/lab/scriptlet-hook"

// KubeletCA is the bundle that the daemon keeps current on a node, outside the config.
const KubeletCA = "/etc/kubernetes/kubelet-ca.crt"

// Revision is a change to a config.
type Revision = site.Revision

// Images are the references of the images in the lab's registry.
type Images = site.Images

// ProxyRequest is one request that reached the proxy.
type ProxyRequest = site.ProxyRequest

// KernelErratum is that of the newer kernel of the guest that has its own.
const KernelErratum = site.KernelErratum
