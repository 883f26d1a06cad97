package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/textfile"
)

// options are a host's SSH settings, by keyword in lower case.
type options map[string][]string

func (o options) get(keyword string) string { return cmp.Or(o[keyword]...) }

// on is false for the ways in which OpenSSH says that a setting is off.
func (o options) on(keyword string) bool {
	return !slices.Contains([]string{"", "no", "false", "none"}, strings.ToLower(o.get(keyword)))
}

// arguments gives them to ssh, for which they come before any file.
func (o options) arguments() (args []string) {
	for _, keyword := range slices.Sorted(maps.Keys(o)) {
		for _, value := range o[keyword] {
			if keyword == "user" || keyword == "identityfile" { // which may have spaces
				value = `"` + value + `"`
			}
			args = append(args, "-o", keyword+"="+value)
		}
	}
	return args
}

// blocksApplied is no keyword of OpenSSH's. It tells which Host and Match blocks a name met.
const blocksApplied = "#blocks"

var (
	blockTrace = regexp.MustCompile(`line \d+: Applying options for|match (not )?found`)
	debugLine  = regexp.MustCompile(`(?m)^(debug\d:|OpenSSH_).*`)
)

// config is the admin's SSH configuration.
type config interface {
	resolve(ctx context.Context, name string, given options) (options, error)
}

// openConfig leaves the file to OpenSSH wherever that can run.
func openConfig(named string) (config, error) {
	path := cmp.Or(named, expand("~/.ssh/config"))
	text, err := textfile.Read(path)
	if strings.EqualFold(named, "none") || named == "" && errors.Is(err, fs.ErrNotExist) {
		path = named
	} else if err != nil {
		return nil, problem.New("cannot read the SSH configuration: %v", err).Then("check the path and its permissions")
	}
	if !haveOpenSSH() {
		return plainConfig{path, text}, nil
	}
	c := openSSHConfig{file: named}
	if raw, err := os.ReadFile(path); err == nil && strings.ReplaceAll(string(raw), "\r\n", "\n") != text {
		c.cleaned = text
	} else if err == nil && accountHome() != expand("~/") {
		c.file = path
	}
	return c, nil
}

// haveOpenSSH is also false where ssh refuses to run, as it does in a container whose user has no account.
func haveOpenSSH() bool {
	return exec.Command("ssh", "-G", "-T", "-F", os.DevNull, "--", "localhost").Run() == nil
}

// openSSHConfig asks ssh what it would do.
type openSSHConfig struct {
	// file is empty for ssh's own choice. cleaned stands in for one with a byte-order mark.
	file, cleaned string
}

func (c openSSHConfig) resolve(ctx context.Context, name string, given options) (options, error) {
	args, file := append([]string{"-G", "-T", "-vv"}, given.arguments()...), c.file
	if c.cleaned != "" {
		dir, err := os.MkdirTemp("", "rhel-upgrade-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		file = filepath.Join(dir, "config")
		if err := os.WriteFile(file, []byte(c.cleaned), 0o600); err != nil {
			return nil, err
		}
	}
	if file != "" {
		args = append(args, "-F", file)
	}
	cmd := exec.CommandContext(ctx, "ssh", append(args, "--", name)...)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, connectTimeout
	output, err := cmd.Output()
	if said := strings.Join(strings.Fields(debugLine.ReplaceAllString(stderr.String(), "")), " "); err != nil && strings.Contains(said, "jumphost loop") && given["proxyjump"] == nil {
		return c.resolve(ctx, name, given.with("proxyjump", "none")) // the bastion itself matches the block that names it
	} else if err != nil {
		return nil, problem.New("OpenSSH cannot work out the settings for %s: %s", name, cmp.Or(said, err.Error())).Then("correct the SSH configuration; ssh -G %s shows the same error", name)
	}
	resolved := options{blocksApplied: blockTrace.FindAllString(stderr.String(), -1)}
	for line := range strings.Lines(string(output)) {
		keyword, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		resolved[keyword] = append(resolved[keyword], value)
	}
	return resolved, nil
}

// with is a copy that has a keyword's values added, if there are any.
func (o options) with(keyword string, values ...string) options {
	more := options{}
	maps.Copy(more, o)
	values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
	if len(values) > 0 {
		more[keyword] = append(slices.Clone(o[keyword]), values...)
	}
	return more
}

// accountHome is where ssh looks for ~, whatever HOME says.
func accountHome() string {
	if account, err := user.Current(); err == nil {
		return filepath.Clean(account.HomeDir)
	}
	return expand("~/")
}

func expand(path string) string {
	home, _ := os.UserHomeDir() // without one, the files are simply not found
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return path
}
