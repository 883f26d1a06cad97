package remote

import (
	"context"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/textfile"
)

// plainConfig reads the file where there is no OpenSSH to ask. It refuses whatever it does not understand.
type plainConfig struct{ path, text string }

var (
	configLine = regexp.MustCompile(`^\s*(\w+)\s*[=\s]\s*(.*?)\s*$`)
	comment    = regexp.MustCompile(`(^|\s)#.*`)
	// ssh keeps the one in DOMAIN\user, which a shell would drop.
	plainBackslash = regexp.MustCompile(`(^|[^\\])\\([^\\"' ])`)
	understood     = strings.Fields(`hostname user port identityfile identitiesonly identityagent certificatefile hostkeyalias
		proxyjump proxycommand userknownhostsfile globalknownhostsfile`)
	// These change neither whom a login reaches, nor as whom, nor how safely.
	immaterial = regexp.MustCompile(`^(addkeystoagent|batchmode|checkhostip|compression|connect(ionattempts|timeout)|control(master|path|persist)|escapechar|` +
		`(dynamic|local|remote)forward|forward(agent|x11.*)|gssapi.*|hashknownhosts|ignoreunknown|ipqos|(kbdinteractive|challengeresponse|password)authentication|loglevel|` +
		`preferredauthentications|requesttty|se(nd|t)env|serveralive.*|stricthostkeychecking|tcpkeepalive|updatehostkeys|usekeychain|visualhostkey)$`)
)

const deepestInclude = 16

func (c plainConfig) resolve(_ context.Context, name string, given options) (options, error) {
	resolved := given.with("")
	if err := c.read(name, resolved, 0); err != nil {
		return nil, err
	}
	for keyword, values := range (options{
		"hostname": {name}, "user": {localUser()}, "port": {"22"}, "identityfile": {"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"},
		"userknownhostsfile": {"~/.ssh/known_hosts"}, "globalknownhostsfile": {"/etc/ssh/ssh_known_hosts"},
	}) {
		if resolved[keyword] == nil {
			resolved[keyword] = values
		}
	}
	resolved["hostname"] = []string{strings.NewReplacer("%%", "%", "%h", name).Replace(resolved.get("hostname"))}
	return resolved, nil
}

func (c plainConfig) read(name string, into options, depth int) error {
	applies := true
	for i, line := range strings.Split(c.text, "\n") {
		line = comment.ReplaceAllString(line, "")
		if strings.TrimSpace(line) == "" {
			continue
		}
		parts := append(configLine.FindStringSubmatch(line), "", strings.Fields(line)[0], "")
		keyword := strings.ToLower(parts[1])
		words, err := shellquote.Split(plainBackslash.ReplaceAllString(parts[2], `$1\\$2`))
		switch {
		case err == nil && keyword == "host" && len(words) > 0:
			applies = matchesHost(name, words)
			if applies {
				into[blocksApplied] = append(into[blocksApplied], line)
			}
		case keyword == "match" && strings.EqualFold(parts[2], "all"):
			applies = true
		case keyword != "match" && keyword != "host" && (!applies || immaterial.MatchString(keyword)):
		case err == nil && keyword == "include" && depth < deepestInclude:
			if err := include(words, name, into, depth); err != nil {
				return err
			}
		case err != nil || len(words) == 0 || !slices.Contains(understood, keyword):
			return problem.New("line %d of %s has %s, which cannot be followed without OpenSSH", i+1, c.path, parts[1]).
				Then("install OpenSSH's client, or name a file without that line with --ssh-config")
		case keyword == "identityfile" || keyword == "certificatefile":
			into[keyword] = append(into[keyword], words[0])
		case into[keyword] != nil, keyword == "proxyjump" && into["proxycommand"] != nil, keyword == "proxycommand" && into["proxyjump"] != nil:
		default: // the first value counts
			into[keyword] = []string{strings.Join(words, " ")}
		}
	}
	return nil
}

func include(patterns []string, name string, into options, depth int) error {
	for _, pattern := range patterns {
		pattern = expand(pattern)
		if !filepath.IsAbs(pattern) {
			pattern = expand("~/.ssh/" + pattern)
		}
		files, _ := filepath.Glob(pattern) // ssh passes over a pattern that matches nothing
		for _, file := range files {
			text, err := textfile.Read(file)
			if err == nil {
				err = plainConfig{file, text}.read(name, into, depth+1)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func matchesHost(name string, patterns []string) (matched bool) {
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		hit, _ := path.Match(strings.NewReplacer("[", `\[`, `\`, `\\`).Replace(pattern), name) // ssh has only * and ?
		if hit && negated {
			return false
		}
		matched = matched || hit
	}
	return matched
}

func localUser() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return os.Getenv("USER")
}
