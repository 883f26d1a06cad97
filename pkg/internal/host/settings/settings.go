// Package settings makes the changes to a host, other than packages, that a release needs. Each can be repeated.
package settings

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/packages"
)

// Host is the system to change.
type Host struct {
	Root      string
	Installed packages.List
	// onlyLooks has a setting return errPending in the place of its first change.
	onlyLooks bool
}

var errPending = errors.New("the setting is not in place")

// Pending reports whether a setting has anything to change, or cannot be shown not to.
func (h Host) Pending(ctx context.Context, name string) bool {
	h.onlyLooks = true
	return byName[name](h, ctx) != nil
}

// NoContainerTools disables that dnf module. The package manager sees to it, since a plan has to allow for it too.
const NoContainerTools = "no-container-tools"

// ContainersConf is the one file that a setting edits although its package does not mark it as configuration.
const ContainersConf = "/usr/share/containers/containers.conf"

// byName has each setting that release.SettingEffect describes.
var byName = map[string]func(Host, context.Context) error{
	"cni-directories":           Host.cniDirectories,
	"persistent-journal":        Host.persistentJournal,
	"kubelet-relabel-exclusion": Host.relabelExclusion,
	"ipsec":                     Host.ipsec,
	"netavark":                  Host.netavark,
	NoContainerTools:            func(Host, context.Context) error { return nil },
}

// Check refuses a name that is no setting.
func Check(names []string) error {
	for _, name := range names {
		if byName[name] == nil {
			return fmt.Errorf("the release file names the unknown setting %q", name)
		}
	}
	return nil
}

// Apply makes the named settings, and enables CRI-O.
func (h Host) Apply(ctx context.Context, names []string) error {
	if err := Check(names); err != nil {
		return err
	}
	for _, name := range names {
		if err := byName[name](h, ctx); err != nil {
			return fmt.Errorf("host setting %s: %w", name, err)
		}
	}
	units := []string{"crio.service"}
	if slices.Contains(names, "ipsec") && h.Installed.Version("libreswan") != "" {
		units = append(units, "ipsec.service")
	}
	_, err := command.Run(ctx, append([]string{"systemctl", "--root", h.Root, "enable"}, units...)...)
	return err
}

func (h Host) cniDirectories(context.Context) (err error) {
	for _, dir := range []string{"/var/lib/cni/bin", "/etc/kubernetes/cni/net.d", "/opt/cni/bin"} {
		dir = filepath.Join(h.Root, dir)
		if _, absent := os.Stat(dir); absent != nil {
			if h.onlyLooks {
				return errPending
			}
			err = errors.Join(err, os.MkdirAll(dir, 0o755))
			command.Relabel(filepath.Dir(dir), dir)
		}
	}
	return err
}

func (h Host) persistentJournal(context.Context) error {
	return h.edit("/etc/systemd/journald.conf.d/50-openshift-storage.conf", func(string) string { return "[Journal]\nStorage=persistent\n" })
}

// Relabelling would take the pods' own SELinux labels off their volumes.
func (h Host) relabelExclusion(context.Context) error {
	return h.edit("/etc/selinux/fixfiles_exclude_dirs", func(text string) string {
		if slices.Contains(strings.Fields(text), "/var/lib/kubelet") {
			return text
		}
		return strings.TrimLeft(strings.TrimRight(text, "\n")+"\n/var/lib/kubelet\n", "\n")
	})
}

var (
	nssLine     = regexp.MustCompile(`(?m)^[ \t]+nssdir\s*=.*\n?`)
	setupHeader = regexp.MustCompile(`(?m)^config setup.*$`)
	backendLine = regexp.MustCompile(`(?m)^network_backend\s*=.*$`)
)

func (h Host) ipsec(ctx context.Context) error {
	const database = "/var/lib/ipsec/nss"
	if h.Installed.Version("libreswan") == "" {
		return nil
	}
	err := h.edit("/etc/ipsec.conf", func(text string) string {
		if !setupHeader.MatchString(text) {
			text = "config setup\n" + text
		}
		return setupHeader.ReplaceAllString(nssLine.ReplaceAllString(text, ""), "$0\n\tnssdir="+database)
	})
	dir := filepath.Join(h.Root, database)
	if h.onlyLooks {
		_, disabled := command.Run(ctx, "systemctl", "--root", h.Root, "is-enabled", "ipsec.service")
		if entries, _ := os.ReadDir(dir); len(entries) == 0 {
			return errPending
		}
		return errors.Join(err, disabled)
	}
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	command.Relabel(filepath.Dir(dir))
	if err := h.label(ctx, database, "ipsec_key_file_t"); err != nil {
		return err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return err
	}
	_, err = command.Run(ctx, "ipsec", "initnss", "--nssdir", dir)
	return err
}

func (h Host) label(ctx context.Context, dir, fileType string) error {
	if _, err := os.Stat(filepath.Join(h.Root, "/sys/fs/selinux/enforce")); err != nil {
		return nil // SELinux is off
	}
	// Asked of a file in it: openshift-ansible registers the directory alone, and restorecon would undo its chcon of the files.
	if output, _ := command.Run(ctx, "matchpathcon", "-n", dir+"/cert9.db"); !strings.Contains(output.Stdout, ":"+fileType+":") {
		if _, err := command.Run(ctx, "semanage", "fcontext", "--add", "--type", fileType, dir+"(/.*)?"); err != nil {
			return err
		}
	}
	_, err := command.Run(ctx, "restorecon", "-R", dir)
	return err
}

// podman 5 no longer has the CNI back end.
func (h Host) netavark(context.Context) error {
	if packages.Newer("5", packages.WithoutEpoch(h.Installed.Version("podman"))) {
		return nil
	}
	return h.edit(ContainersConf, func(text string) string {
		return backendLine.ReplaceAllString(text, `network_backend = "netavark"`)
	})
}

// edit rewrites a file if change alters it. An absent file reads as empty.
func (h Host) edit(name string, change func(string) string) error {
	path := filepath.Join(h.Root, name)
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	after := change(string(before))
	if after == string(before) {
		return nil
	} else if h.onlyLooks {
		return errPending
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, []byte(after), 0o644, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return err
	}
	command.Relabel(filepath.Dir(path), path)
	return nil
}
