// Package inventory takes hosts and their SSH settings from an Ansible inventory.
package inventory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/remote"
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
	if err := json.Unmarshal(listing, &groups); err != nil {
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

func settingsOf(host string, variables map[string]any, s remote.Settings) (_ remote.Settings, err error) {
	get := func(names ...string) string {
		for _, name := range names {
			value, set := variables[name]
			text := fmt.Sprint(value)
			if _, vaulted := value.(map[string]any); vaulted || strings.Contains(text, "{{") {
				err = problem.New("%s of host %s is a template or a vaulted value, which only Ansible can work out", name, host).Then("use playbooks/upgrade.yml")
			} else if set && value != nil {
				return text
			}
		}
		return ""
	}
	s.Host = cmp.Or(get("ansible_host", "ansible_ssh_host"), host)
	s.User = cmp.Or(s.User, get("ansible_user", "ansible_ssh_user"))
	s.SudoPassword = cmp.Or(s.SudoPassword, get("ansible_become_password", "ansible_become_pass", "ansible_sudo_pass"))
	if key := get("ansible_ssh_private_key_file", "ansible_private_key_file"); key != "" {
		s.KeyFiles = append(slices.Clone(s.KeyFiles), key)
	}
	port, portErr := strconv.Atoi(cmp.Or(get("ansible_port", "ansible_ssh_port"), "0"))
	args, argsErr := shellquote.Split(get("ansible_ssh_common_args") + " " + get("ansible_ssh_extra_args"))
	if bad := cmp.Or(portErr, argsErr); bad != nil {
		return s, problem.New("the port or SSH arguments of host %s are unreadable: %v", host, bad).Then("correct the inventory")
	}
	s.Port, s.Args = cmp.Or(s.Port, port), slices.Concat(s.Args, args)
	s.System = s.System || len(args) > 0 // only OpenSSH understands them
	return s, err
}
