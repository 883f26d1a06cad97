package inventory

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rhel-upgrade/pkg/internal/admin/remote"
)

func TestWorkersAndTheirSettings(t *testing.T) {
	hosts, err := parse([]byte(`{
		"_meta": {"hostvars": {"a": {"ansible_host": "192.0.2.1", "ansible_port": 2222, "ansible_user": "cloud", "ansible_ssh_common_args": "-o 'ProxyCommand=ssh -W %h:%p b'"}}},
		"workers": {"hosts": ["a"], "children": ["east"]}, "east": {"hosts": ["b", "a"]}, "new_workers": {"hosts": ["c"]}}`), remote.Settings{User: "flag"})
	want := []Host{
		{"a", remote.Settings{Host: "192.0.2.1", Port: 2222, User: "flag", System: true, Args: []string{"-oControlMaster=no", "-oControlPath=none", "-o", "ProxyCommand=ssh -W %h:%p b"}}},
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

func hostWith(variables string, flags remote.Settings) (remote.Settings, error) {
	hosts, err := parse([]byte(`{"workers": {"hosts": ["a"]}, "_meta": {"hostvars": {"a": {`+variables+`}}}}`), flags)
	if err != nil {
		return remote.Settings{}, err
	}
	return hosts[0].SSH, nil
}

func TestValuesKeepTheirMeaningWhateverTheirType(t *testing.T) {
	for value, want := range map[string]string{
		`73310492`: "73310492", `123456789012345678901234`: "123456789012345678901234", `1.5`: "1.5", `true`: "True", `{"__ansible_unsafe": "a{{b"}`: "a{{b",
		`"first", "ansible_sudo_pass": "last"`: "last", `"{{ unused }}", "ansible_sudo_pass": 0`: "0",
	} {
		if s, err := hostWith(`"ansible_become_pass": `+value, remote.Settings{}); s.SudoPassword != want {
			t.Errorf("%s is %q: %v", value, s.SudoPassword, err)
		}
	}
}

func TestAnOptionOverridesATemplate(t *testing.T) {
	for name, flags := range map[string]remote.Settings{
		"ansible_user": {User: "me"}, "ansible_port": {Port: 2}, "ansible_become_password": {SudoPassword: "x"}, "ansible_become_pass": {User: "root"},
		"ansible_ssh_private_key_file": {KeyFiles: []string{"key"}}, "ansible_ssh_common_args": {Jump: "bastion"},
	} {
		variables := `"` + name + `": "{% if a %}b{% endif %}"`
		if _, err := hostWith(variables, remote.Settings{}); err == nil {
			t.Errorf("%s was taken as it stands", name)
		}
		s, err := hostWith(variables, flags)
		flags.Host = "a"
		if err != nil || !cmp.Equal(s, flags) {
			t.Errorf("%s: %+v, %v", name, s, err)
		}
	}
}

func TestAnInventorysArgumentsLeaveHostKeysAndTheJumpAlone(t *testing.T) {
	s, err := hostWith(`"ansible_ssh_args": "-o StrictHostKeyChecking=no -J theirs -o 'UserKnownHostsFile /dev/null'"`, remote.Settings{Jump: "ours"})
	if err != nil || strings.Join(s.Args[2:], " ") != "-oProxyJump=theirs" {
		t.Error(s.Args, err)
	}
}
