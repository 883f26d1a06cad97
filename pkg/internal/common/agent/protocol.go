// Package agent is the conversation between the admin's side and a host:
// one JSON request a line in, JSON events a line out, until the input ends.
package agent

import (
	"encoding/json"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
)

// Op names a request. Every request can be sent again after a lost connection.
type Op string

// The requests, each with the type of its result.
const (
	OpFacts     Op = "facts"      // Facts
	OpPlan      Op = "plan"       // Plan
	OpStage     Op = "stage"      // Staging
	OpArm       Op = "arm"        // Staging
	OpDisarm    Op = "disarm"     // Staging
	OpWorkloads Op = "workloads"  // []string
	OpInstall   Op = "install"    // Run, once the host reboots or gives up
	OpAwaitMCD  Op = "await-mcd"  // Facts
	OpVerify    Op = "verify"     // Inspection
	OpRepair    Op = "repair"     // Inspection
	OpLogs      Op = "logs"       // map[string]string
	OpFinish    Op = "finish"     // Staging
	OpForgetRun Op = "forget-run" // Staging
	OpUnits     Op = "units"      // []string
	OpExamine   Op = "examine"    // Examination
	OpAbort     Op = "abort"      // Staging
	OpDiscard   Op = "discard"    // Staging
	OpRecord    Op = "record"     // nothing
	OpHistory   Op = "history"    // History
	OpChanges   Op = "changes"    // Changes
	OpErrata    Op = "errata"     // Exposure
)

// Request asks the host for one thing.
type Request struct {
	Op  Op  `json:"op"`
	Job Job `json:"job"`
	// Plan is what the admin was shown; staging anything else is an error.
	Plan *Plan `json:"plan,omitempty"`
	// BootID is the boot that an arm was planned in. In a later one, the reboot that it is for may have passed.
	BootID string `json:"bootID,omitempty"`
	// Run describes the install to start. It starts only in Run.BootID, so a repeated request cannot reboot twice.
	Run *hoststate.Run `json:"run,omitempty"`
	// Entry is to be added to the history. An arm takes its author from it.
	Entry *Entry `json:"entry,omitempty"`
	// Since leaves out the earlier entries of the history.
	Since time.Time `json:"since,omitzero"`
}

// Each request gets any number of progress events, then a problem or a result.
type event struct {
	Progress string           `json:"progress,omitempty"`
	Problem  *problem.Problem `json:"problem,omitempty"`
	Result   json.RawMessage  `json:"result,omitempty"`
}

// Greeting is the first line of a host side that speaks this protocol.
const Greeting = "rhel-upgrade:agent 2"

// Goodbye is a request with no op, which stands for the end of the input.
const Goodbye = "{}\n"

// Where the host side's program is found.
const (
	InstalledProgram  = "/usr/bin/rhel-upgrade"
	DefaultProgramDir = "/usr/local/sbin"
	// UploadPattern names an upload, which lasts as long as its SSH session.
	UploadPattern = ".rhel-upgrade.??????"
	// KeptProgram is the copy that stays beside it while something is staged.
	KeptProgram = "rhel-upgrade-host"
)
