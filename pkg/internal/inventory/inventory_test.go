package inventory

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rhel-upgrade/pkg/internal/remote"
)

func TestWorkersAndTheirSettings(t *testing.T) {
	hosts, err := parse([]byte(`{
		"_meta": {"hostvars": {"a": {"ansible_host": "192.0.2.1", "ansible_port": 2222, "ansible_user": "cloud", "ansible_ssh_common_args": "-o 'ProxyCommand=ssh -W %h:%p b'"}}},
		"workers": {"hosts": ["a"], "children": ["east"]}, "east": {"hosts": ["b", "a"]}, "new_workers": {"hosts": ["c"]}}`), remote.Settings{User: "flag"})
	want := []Host{
		{"a", remote.Settings{Host: "192.0.2.1", Port: 2222, User: "flag", System: true, Args: []string{"-o", "ProxyCommand=ssh -W %h:%p b"}}},
		{"b", remote.Settings{Host: "b", User: "flag"}},
	}
	if diff := cmp.Diff(want, hosts); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestWhatCannotBeUsedIsNamed(t *testing.T) {
	for listing, cause := range map[string]string{
		`{"Workers": {"hosts": ["a"]}}`: "no hosts in the group workers",
		`{"workers": {"hosts": ["a"]}, "_meta": {"hostvars": {"a": {"ansible_user": "{{ u }}"}}}}`:                          "ansible_user of host a",
		`{"workers": {"hosts": ["a"]}, "_meta": {"hostvars": {"a": {"ansible_become_password": {"__ansible_vault": ""}}}}}`: "vaulted",
	} {
		if _, err := parse([]byte(listing), remote.Settings{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", listing, err)
		}
	}
}
