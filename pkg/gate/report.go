package gate

import "time"

// SchemaVersion is the version of Report's JSON form. Adding a field does not change it.
const SchemaVersion = 1

// Report is the gate's verdict and the facts behind it.
type Report struct {
	SchemaVersion int `json:"schemaVersion"`
	// Passed says that no finding is a blocker.
	Passed    bool   `json:"passed"`
	Release   string `json:"release,omitempty"`
	APIServer string `json:"apiServer,omitempty"`
	// To is the update that is asked about, if any.
	To    string `json:"to,omitempty"`
	Pools []Pool `json:"pools"`
	Nodes []Node `json:"nodes"`
	// Findings has root causes before their symptoms, and warnings last.
	Findings []Finding `json:"findings"`
	// Activity is added by status. Assess leaves it out.
	Activity []Activity `json:"activity,omitempty"`
}

// Activity is one run of rhel-upgrade, or what it left behind.
type Activity struct {
	Command string `json:"command"`
	// By is the cluster's user and their machine, and Process tells the run from any other.
	By      string    `json:"by,omitempty"`
	Process string    `json:"process,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Change  Change    `json:"change,omitzero"`
	Started time.Time `json:"started,omitzero"`
	// Alive is false for a run that was abandoned, and nil if that cannot be told.
	Alive *bool    `json:"alive"`
	Nodes []string `json:"nodes"`
}

// Pool is a machine config pool. Its counts are taken from the nodes.
type Pool struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
	// Config is the rendered config that the pool's nodes should run.
	Config        string `json:"config,omitempty"`
	ConfigRelease string `json:"configRelease,omitempty"`
	Nodes         int    `json:"nodes"`
	RHEL          int    `json:"rhel"`
	CoreOS        int    `json:"coreos"`
	// Updated counts the nodes that have no blocker of their own.
	Updated int `json:"updated"`
}

// Node is one node. A fact that the snapshot lacks is empty or nil.
type Node struct {
	Name string `json:"name"`
	// Pool is empty for a Windows node, and for one that no pool or several pools claim.
	Pool    string `json:"pool"`
	OS      OS     `json:"os"`
	OSImage string `json:"osImage,omitempty"`
	Kubelet string `json:"kubelet"`
	// Skew is how many minors the kubelet is behind the API server; negative if it is ahead.
	Skew    *int   `json:"skew"`
	Runtime string `json:"runtime"`
	// PatchSkew is nil unless it is a RHEL worker, and a CoreOS node has a config of the same release.
	PatchSkew     *PatchSkew  `json:"patchSkew,omitempty"`
	ConfigState   ConfigState `json:"configState,omitempty"`
	CurrentConfig string      `json:"currentConfig,omitempty"`
	DesiredConfig string      `json:"desiredConfig,omitempty"`
	Ready         *bool       `json:"ready"`
	Cordoned      bool        `json:"cordoned"`
	Run           *Run        `json:"run,omitempty"`
	// Soak is the soak that a canary has yet to serve.
	Soak *Run `json:"soak,omitempty"`
	// Armed is the release that the host will install during the operator's next reboot.
	Armed  string  `json:"armed,omitempty"`
	Staged *Staged `json:"staged,omitempty"`
}

// PatchSkew is how many patch levels a RHEL worker is behind CoreOS nodes; negative if it is ahead.
type PatchSkew struct {
	Kubelet int `json:"kubelet"`
	Runtime int `json:"runtime"`
}

// Staged is what a host has downloaded for a later upgrade.
type Staged struct {
	To       string    `json:"to"`
	Since    time.Time `json:"since"`
	Packages int       `json:"packages"`
	// Patching has the options that chose them, and Plan the SHA-256 of the saved plan that did.
	Patching string `json:"patching,omitempty"`
	Plan     string `json:"plan,omitempty"`
	Change   Change `json:"change,omitzero"`
}

// Change is what one approval covers: a saved plan, a play, or else one command.
type Change struct {
	ID     string `json:"id,omitempty"`
	Reason string `json:"reason,omitempty"`
	// At is when the command began.
	At time.Time `json:"at,omitzero"`
}

// Run is an upgrade or a rollback by rhel-upgrade that has not finished.
type Run struct {
	To       string    `json:"to"`
	Step     string    `json:"step"`
	Started  time.Time `json:"started"`
	Rollback bool      `json:"rollback,omitempty"`
	// InPlace says that the node serves meanwhile.
	InPlace bool `json:"inPlace,omitempty"`
	// Problem is why the run failed, if it has.
	Problem string `json:"problem,omitempty"`
	By      string `json:"by,omitempty"`
	// Change is the one that it installs or undoes.
	Change Change `json:"change,omitzero"`
}

// ConfigState is where a node stands with its pool's config.
type ConfigState string

// The config states.
const (
	ConfigCurrent  ConfigState = "current"  // Done at the pool's target
	ConfigPending  ConfigState = "pending"  // Done at another config, waiting for its turn
	ConfigUpdating ConfigState = "updating" // picked by the operator and not yet Done
	ConfigDrifted  ConfigState = "drifted"  // Degraded by on-disk state
	ConfigDegraded ConfigState = "degraded" // Degraded or Unreconcilable for another reason
)

// Finding is one thing that is wrong.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Pool     string   `json:"pool,omitempty"`
	Node     string   `json:"node,omitempty"`
	// Message does not repeat the node's name, so nodes with one cause share one message.
	Message string `json:"message"`
	// Remedy is a shell command. If it names the node, the name is its last word.
	Remedy string `json:"remedy"`
}

// Severity says whether a finding keeps the gate from passing.
type Severity string

// The severities.
const (
	Blocker Severity = "blocker"
	Warning Severity = "warning"
)

// Code names a kind of finding. docs/findings.md says when each holds.
type Code string

// The blockers.
const (
	NodeInSeveralPools        Code = "NodeInSeveralPools"
	NodeConfigDrift           Code = "NodeConfigDrift"
	NodeDegraded              Code = "NodeDegraded"
	NodeNotReady              Code = "NodeNotReady"
	NodeDaemonFailing         Code = "NodeDaemonFailing"
	PoolDegraded              Code = "PoolDegraded"
	RenderedConfigStale       Code = "RenderedConfigStale"
	PoolPaused                Code = "PoolPaused"
	KubeletSkewUnsupported    Code = "KubeletSkewUnsupported"
	KubeletAhead              Code = "KubeletAhead"
	KubeletBehind             Code = "KubeletBehind"
	RuntimeBehind             Code = "RuntimeBehind"
	NodeConfigBehind          Code = "NodeConfigBehind"
	NodeCordoned              Code = "NodeCordoned"
	PoolNotObserved           Code = "PoolNotObserved"
	ControllerVersionMismatch Code = "ControllerVersionMismatch"
	UpdateNotBegun            Code = "UpdateNotBegun"
	FactMissing               Code = "FactMissing"
)

// The findings of AssessUpdate. They block a new minor. Only the first two block a patch release, and Assess has ArmingFailed as a warning.
const (
	OperatorDegraded       Code = "OperatorDegraded"
	KubeletSkewAfterUpdate Code = "KubeletSkewAfterUpdate"
	ClusterNotUpgradeable  Code = "ClusterNotUpgradeable"
	ArmingFailed           Code = "ArmingFailed"
	NodeNotArmed           Code = "NodeNotArmed"
)

// The warnings. RHELBlocksNextRelease blocks an update to that release.
const (
	ArmedPackagesWait     Code = "ArmedPackagesWait"
	ArmedInstallUnseen    Code = "ArmedInstallUnseen"
	PatchLevelBehind      Code = "PatchLevelBehind"
	RunUnfinished         Code = "RunUnfinished"
	OperatorReportedEarly Code = "OperatorReportedEarly"
	ConfigIgnoredOnRHEL   Code = "ConfigIgnoredOnRHEL"
	RHELBlocksNextRelease Code = "RHELBlocksNextRelease"
)

// Causes before symptoms: a broken node stalls its pool, and a stalled pool
// leaves the other nodes behind.
var (
	blockers = []Code{
		NodeInSeveralPools, NodeConfigDrift, NodeDegraded, NodeNotReady, NodeDaemonFailing,
		PoolDegraded, RenderedConfigStale, PoolPaused,
		KubeletSkewUnsupported, KubeletAhead, KubeletBehind, RuntimeBehind, NodeConfigBehind, NodeCordoned,
		PoolNotObserved, ControllerVersionMismatch, UpdateNotBegun,
		OperatorDegraded, ClusterNotUpgradeable, KubeletSkewAfterUpdate, FactMissing,
	}
	warnings = []Code{
		RunUnfinished, ArmingFailed, NodeNotArmed, ArmedPackagesWait, ArmedInstallUnseen, PatchLevelBehind,
		OperatorReportedEarly, ConfigIgnoredOnRHEL, RHELBlocksNextRelease,
	}
)
