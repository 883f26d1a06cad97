// Package approval is the file in which a plan is saved, to be approved and then followed exactly.
package approval

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/common/textfile"
)

const (
	formatName    = "rhel-upgrade/plan"
	formatVersion = 1
)

// Plan is all that was approved.
type Plan struct {
	// SHA256 stands for the rest.
	SHA256 string `json:"-"`

	Saved time.Time        `json:"saved"`
	By    hoststate.Author `json:"by"`
	// ClusterID is ClusterVersion's. Server is for people.
	ClusterID string               `json:"clusterID"`
	Server    string               `json:"server"`
	Release   release.Minor        `json:"release"`
	Packages  agent.PackageOptions `json:"packages"`
	// Options has the other options of the command line, by their names.
	Options map[string][]string `json:"options"`
	Nodes   []Node              `json:"nodes"`
}

// Node is one node's part.
type Node struct {
	Name string `json:"name"`
	// Host is its name in the inventory, or its address, if it was chosen that way.
	Host    string             `json:"host,omitempty"`
	Changes []hoststate.Change `json:"changes"`
	// InPlace is what was foreseen. The host decides when its turn comes.
	InPlace       bool          `json:"inPlace,omitempty"`
	RebootReasons []string      `json:"rebootReasons,omitempty"`
	Errata        *agent.Errata `json:"errata,omitempty"`
}

// Node returns nil for one that the plan does not have.
func (p *Plan) Node(name string) *Node {
	if i := slices.IndexFunc(p.Nodes, func(n Node) bool { return n.Name == name }); i >= 0 {
		return &p.Nodes[i]
	}
	return nil
}

type envelope struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	SHA256  string          `json:"sha256"`
	Plan    json.RawMessage `json:"plan"`
}

// checksum passes over spaces and line ends, which mail and editors change.
func checksum(plan json.RawMessage) string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, plan) // what is not JSON has no matching sum
	return fmt.Sprintf("%x", sha256.Sum256(compact.Bytes()))
}

// Save writes the file in one step, and fills in SHA256.
func (p *Plan) Save(name string) error {
	plan, err := json.Marshal(p)
	if err != nil {
		return err
	}
	p.SHA256 = checksum(plan)
	text, err := json.MarshalIndent(envelope{formatName, formatVersion, p.SHA256, plan}, "", "  ")
	if info, absent := os.Lstat(name); absent == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	} else if err == nil {
		err = renameio.WriteFile(name, append(text, '\n'), 0o644, renameio.WithTempDir(filepath.Dir(name)))
	}
	if err != nil {
		return problem.New("cannot save the plan as %s: %v", name, err).Then("name a file in a directory that you can write to")
	}
	return nil
}

// Read refuses a file that is not as it was saved.
func Read(name string) (*Plan, error) {
	const restore = "use the file as it was saved, or make a new one with rhel-upgrade plan --save"
	text, err := textfile.Read(name)
	if err != nil {
		return nil, problem.New("cannot read the plan: %v", err).Then("give --plan a file that rhel-upgrade plan --save wrote")
	}
	var file envelope
	switch err := json.Unmarshal([]byte(text), &file); {
	case file.Format == formatName && file.Version > formatVersion:
		return nil, problem.New("the plan %s has format %d, and this rhel-upgrade reads formats up to %d", name, file.Version, formatVersion).
			Then("use the release of rhel-upgrade that wrote it, or a newer one")
	case err != nil:
		return nil, problem.New("the plan %s is damaged, or is no saved plan: %v", name, err).Then(restore)
	case file.Format != formatName:
		return nil, problem.New("%s is no saved plan", name).Then("make one with rhel-upgrade plan --save FILE; the output of -o json will not do")
	}
	plan := &Plan{SHA256: file.SHA256}
	if file.Version < 1 || checksum(file.Plan) != file.SHA256 || decodeStrictly(text, &file) != nil {
		return nil, problem.New("the plan %s has been edited or damaged since it was saved", name).Then(restore)
	} else if err := decodeStrictly(string(file.Plan), plan); err != nil {
		return nil, problem.New("the plan %s cannot be followed by this rhel-upgrade: %v", name, err).Then("use the release of rhel-upgrade that wrote it, or a newer one")
	}
	return plan, nil
}

func decodeStrictly(text string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
