package approval

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/textfile"
)

const (
	formatName = "rhel-upgrade/plan"
	// Version 1 has a checksum of the text, and 2 of the values.
	formatVersion = 2
)

type envelope struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	SHA256  string          `json:"sha256"`
	Plan    json.RawMessage `json:"plan"`
}

func checksum(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// canonical is the same for all texts with the same values: it has no spaces, sorted keys, and one spelling of each string and number.
func canonical(valid []byte) []byte {
	var values any
	_ = json.Unmarshal(valid, &values)
	text, _ := json.Marshal(values)
	return text
}

// CheckName refuses the name of anything that is there, which may have been approved.
func CheckName(name string) error {
	if _, err := os.Lstat(name); err == nil {
		return problem.New("%s is there already, and --save replaces no file", name).Then("choose another name, or remove it")
	}
	return nil
}

// Save writes a new file, and fills in SHA256.
func (p *Plan) Save(name string) error {
	plan, err := json.Marshal(p)
	if err != nil {
		return err
	}
	sum := checksum(canonical(plan))
	var text bytes.Buffer
	if err := layout.JSON(&text, envelope{formatName, formatVersion, sum, plan}); err != nil {
		return err
	}
	if err := create(name, text.Bytes()); errors.Is(err, fs.ErrExist) {
		return cmp.Or(CheckName(name), err)
	} else if err != nil {
		return problem.New("cannot save the plan as %s: %v", name, err).Then("name a file in a directory that you can write to")
	}
	p.SHA256 = sum
	return nil
}

func create(name string, text []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(name) // half a plan would only be in the way
	}
	return err
}

// Read refuses a file that is not as it was saved.
func Read(name string) (*Plan, error) {
	const restore = "use the file as it was saved, or make a new one with rhel-upgrade plan --save"
	text, err := textfile.Read(name)
	if err != nil {
		return nil, problem.New("cannot read the plan: %v", err).Then("give --plan a file that rhel-upgrade plan --save wrote")
	}
	if json.Valid([]byte(text)) {
		text = string(canonical([]byte(text)))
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
	unknown := decodeStrictly(string(file.Plan), plan)
	summed := file.Plan
	if file.Version == 1 {
		summed, _ = json.Marshal(plan) // as it was written, whatever has become of the text
	}
	if file.Version < 1 || checksum(summed) != file.SHA256 || file.Version == 1 && unknown != nil || decodeStrictly(text, &file) != nil {
		return nil, problem.New("the plan %s has been edited or damaged since it was saved", name).Then(restore)
	} else if unknown != nil {
		return nil, problem.New("the plan %s cannot be followed by this rhel-upgrade: %v", name, unknown).Then("use the release of rhel-upgrade that wrote it, or a newer one")
	}
	return plan, nil
}

func decodeStrictly(text string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
