package release

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

//go:embed releases.yaml
var builtIn []byte

const formatVersion = 1

var listNames = []string{"node", "support", "support-arch", "support-rhel", "settings", "rhel", "rhel-supported"}

// Change edits one list from a release onwards, for all hosts or for some.
type Change struct {
	From   Minor     `json:"from,omitzero"`
	List   string    `json:"list"`
	RHEL   int       `json:"rhel,omitempty"`
	Arch   string    `json:"arch,omitempty"`
	Set    *[]string `json:"set,omitempty"`
	Add    []string  `json:"add,omitempty"`
	Remove []string  `json:"remove,omitempty"`
}

// ParseChanges reads a release file.
func ParseChanges(data []byte) ([]Change, error) {
	var file struct {
		Version int      `json:"version"`
		Changes []Change `json:"changes"`
	}
	if err := yaml.UnmarshalStrict(data, &file); err != nil {
		return nil, fmt.Errorf(`%w (releases need quotes, as in from: "4.10")`, err)
	}
	if file.Version != formatVersion {
		return nil, fmt.Errorf("it has version %d; this rhel-upgrade reads files that begin with \"version: %d\"", file.Version, formatVersion)
	}
	for i, change := range file.Changes {
		file.Changes[i].List = strings.ToLower(change.List)
		if !slices.Contains(listNames, file.Changes[i].List) {
			return nil, fmt.Errorf("change %d names the list %q; the lists are %s", i+1, change.List, strings.Join(listNames, ", "))
		}
	}
	return file.Changes, nil
}

func (c Change) apply(list []string) []string {
	if c.Set != nil {
		list = slices.Clone(*c.Set)
	}
	list = slices.DeleteFunc(list, func(name string) bool { return slices.Contains(c.Remove, name) })
	for _, name := range c.Add {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}
