// Package inventory takes hosts and their SSH settings from an Ansible inventory.
package inventory

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/kballard/go-shellquote"

	"rhel-upgrade/pkg/internal/admin/remote"
	"rhel-upgrade/pkg/internal/common/problem"
)

const workerGroup = "workers"

// Host is a member of the group workers.
type Host struct {
	Name string
	SSH  remote.Settings
}

// Read asks Ansible for the inventory. What is set in flags wins over it.
func Read(ctx context.Context, source string, flags remote.Settings) ([]Host, error) {
	cmd := exec.CommandContext(ctx, "ansible-inventory", "--list", "--inventory="+source)
	cmd.Env = append(os.Environ(), "ANSIBLE_INVENTORY_UNPARSED_FAILED=true")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	listing, err := cmd.Output()
	if err != nil {
		// Its warnings quote the inventory's lines, which may hold passwords.
		return nil, problem.New("ansible-inventory could not read %s: %v", source, err).Then("see why with: ansible-inventory --list -i %s", shellquote.Join(source))
	}
	return parse(listing, flags)
}

func parse(listing []byte, flags remote.Settings) ([]Host, error) {
	var groups map[string]group
	decoder := json.NewDecoder(bytes.NewReader(listing))
	decoder.UseNumber() // a password may be all digits
	if err := decoder.Decode(&groups); err != nil {
		return nil, fmt.Errorf("read the output of ansible-inventory: %w", err)
	}
	var hosts []Host
	for _, name := range members(groups, workerGroup) {
		settings, err := settingsOf(name, groups["_meta"].HostVars[name], flags)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, Host{name, settings})
	}
	if len(hosts) == 0 {
		return nil, problem.New("the inventory has no hosts in the group %s", workerGroup).Then("list the RHEL workers under [%s], in lower case and with no byte-order mark before it", workerGroup)
	}
	return hosts, nil
}

type group struct {
	Hosts, Children []string
	HostVars        map[string]map[string]any
}

func members(groups map[string]group, name string) []string {
	names := slices.Clone(groups[name].Hosts)
	for _, child := range groups[name].Children {
		names = append(names, members(groups, child)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
