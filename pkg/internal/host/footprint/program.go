package footprint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/probe"
	"rhel-upgrade/pkg/internal/host/store"
)

// KeepProgram returns a path at which systemd can run this program, also after the SSH session's upload is gone.
func (h *Host) KeepProgram() (string, error) {
	self, err := os.Executable()
	if err != nil || self == agent.InstalledProgram {
		return self, err
	}
	kept := h.Path(keptProgram(self))
	// By way of /proc, which still reaches a file that tidying has removed.
	const image = "/proc/self/exe"
	if self == kept && h.Exists(self) || sameContents(image, kept) {
		return kept, nil
	}
	source, err := os.Open(image)
	if err != nil {
		return "", err
	}
	defer source.Close()
	target, err := renameio.NewPendingFile(kept, renameio.WithTempDir(filepath.Dir(kept)), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return "", err
	}
	defer func() { _ = target.Cleanup() }()
	if _, err := io.Copy(target, source); err != nil {
		return "", err
	}
	return kept, errors.Join(target.CloseAtomicallyReplace(), store.Sync(filepath.Dir(kept)))
}

// CheckProgramRuns finds out before the drain what SELinux, or a mount that only SSH sessions see, would show after it.
func CheckProgramRuns(ctx context.Context, h *probe.Host) error {
	program, err := os.Executable()
	// One that has been tidied away was tried before, and a copy run by hand is not where the install runs from.
	if err != nil || !h.Exists(program) || filepath.Dir(keptProgram(program)) != filepath.Dir(program) {
		return err
	}
	if err := h.Systemd.Try(ctx, fmt.Sprintf("rhel-upgrade-check-%d.service", os.Getpid()), []string{program, "--version"}); err != nil && ctx.Err() == nil {
		return problem.New("systemd cannot run a program from %s, as the install would have to", filepath.Dir(program)).
			Then("with SELinux, give that directory the label bin_t; or name another with --host-dir, or install the RPM on the host")
	}
	return ctx.Err()
}

// keptProgram is beside the upload, whose directory the admin may have chosen. A copy run by hand may be anywhere.
func keptProgram(self string) string {
	dir, name := filepath.Split(self)
	if uploaded, _ := filepath.Match(agent.UploadPattern, name); !uploaded && name != agent.KeptProgram {
		dir = agent.DefaultProgramDir
	}
	return filepath.Join(dir, agent.KeptProgram)
}

func sameContents(a, b string) bool {
	second, err := store.Checksum(b)
	if err != nil {
		return false
	}
	first, err := store.Checksum(a)
	return err == nil && first == second
}

// removeProgram also takes the uploads of sessions that a reboot or a power cut has ended.
func (h *Host) removeProgram() error {
	self, err := os.Executable()
	kept := h.Path(keptProgram(self))
	uploads, _ := filepath.Glob(filepath.Join(filepath.Dir(kept), agent.UploadPattern))
	for _, file := range append(uploads, kept) {
		err = errors.Join(err, os.RemoveAll(file))
	}
	return err
}
