package inventory

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/kballard/go-shellquote"

	"rhel-upgrade/pkg/internal/admin/remote"
	"rhel-upgrade/pkg/internal/common/problem"
)

var (
	template = regexp.MustCompile(`\{[{%#]`)
	// Sites put these in every inventory, for Ansible's sake.
	noHostKeys = regexp.MustCompile(`(?i)-o\s*['"]?(StrictHostKeyChecking[= ]\w+|UserKnownHostsFile[= ]/dev/null)['"]?`)
	// ssh refuses a second -J, but lets the first ProxyJump win.
	jumpFlag = regexp.MustCompile(`(^|\s)-J\s*`)
)

// textOf is a value as Ansible would turn it into text. It is not known of one that has to be worked out.
func textOf(value any) (text string, known bool) {
	switch value := value.(type) {
	case bool:
		if value {
			return "True", true
		}
		return "False", true
	case map[string]any:
		text, known = value["__ansible_unsafe"].(string) // which is never a template
		return text, known
	case []any:
		return "", false
	}
	text = fmt.Sprint(value)
	return text, !template.MatchString(text)
}

func settingsOf(host string, variables map[string]any, s remote.Settings) (_ remote.Settings, err error) {
	// Of several names for one setting Ansible takes the last.
	get := func(overridden bool, names ...string) string {
		for _, name := range slices.Backward(names) {
			if variables[name] == nil {
				continue
			} else if text, known := textOf(variables[name]); known {
				return text
			} else if !overridden {
				err = problem.New("%s of host %s is a template, a vaulted value or a list, which only Ansible can work out", name, host).
					Then("give that setting as an option, or use playbooks/upgrade.yml")
			}
			break
		}
		return ""
	}
	hasArgs := s.Args != nil || s.Jump != ""
	s.Host = cmp.Or(get(false, "ansible_host", "ansible_ssh_host"), host)
	s.User = cmp.Or(s.User, get(s.User != "", "ansible_user", "ansible_ssh_user"))
	s.SudoPassword = cmp.Or(s.SudoPassword, get(s.SudoPassword != "" || s.User == "root", "ansible_become_password", "ansible_become_pass", "ansible_sudo_pass"))
	if key := get(s.KeyFiles != nil, "ansible_private_key_file", "ansible_ssh_private_key_file"); key != "" {
		s.KeyFiles = append(slices.Clone(s.KeyFiles), key)
	}
	var portErr error
	if s.Port == 0 {
		s.Port, portErr = strconv.Atoi(cmp.Or(get(false, "ansible_port", "ansible_ssh_port"), "0"))
	}
	line := noHostKeys.ReplaceAllString(get(hasArgs, "ansible_ssh_args"), "") + " " + get(hasArgs, "ansible_ssh_common_args") + " " + get(hasArgs, "ansible_ssh_extra_args")
	if s.Jump != "" {
		line = jumpFlag.ReplaceAllString(line, " -oProxyJump=")
	}
	args, argsErr := shellquote.Split(line)
	if bad := cmp.Or(portErr, argsErr); bad != nil {
		return s, problem.New("the port or SSH arguments of host %s are unreadable: %v", host, bad).Then("correct the inventory")
	}
	if len(args) > 0 { // only OpenSSH understands them. A shared connection would outlive the reboot, and hang
		s.Args, s.System = slices.Concat(s.Args, []string{"-oControlMaster=no", "-oControlPath=none"}, args), true
	}
	return s, err
}
