package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

const (
	bootUnitFile = "/etc/systemd/system/" + bootUnit
	bootUnitLink = "/etc/systemd/system/multi-user.target.wants/" + bootUnit
	bootUnitText = `[Unit]
Description=Install or finish installing the RPMs staged by rhel-upgrade
Wants=network-pre.target
Before=network-pre.target ovsdb-server.service crio-wipe.service crio.service kubelet.service
RequiresMountsFor=` + store.Dir + `

[Service]
Type=oneshot
ExecStart=%q host boot
TimeoutStartSec=%d

[Install]
WantedBy=multi-user.target
`
)

// keepProgram returns a path at which systemd can run this program, also after the SSH session's upload is gone.
func (h *Host) keepProgram() (string, error) {
	self, err := os.Executable()
	if err != nil || self == agent.InstalledProgram {
		return self, err
	}
	kept := keptProgram(self)
	// By way of /proc, which still reaches a file that tidying has removed.
	const image = "/proc/self/exe"
	if self == kept && h.exists(kept) || sameContents(image, kept) {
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

// checkProgramRuns finds out before the drain what SELinux, or a mount that only SSH sessions see, would show after it.
func (h *Host) checkProgramRuns(ctx context.Context) error {
	program, err := os.Executable()
	// One that has been tidied away was tried before, and a copy run by hand is not where the install runs from.
	if err != nil || !h.exists(program) || filepath.Dir(keptProgram(program)) != filepath.Dir(program) {
		return err
	}
	if err := h.systemd.Try(ctx, fmt.Sprintf("rhel-upgrade-check-%d.service", os.Getpid()), []string{program, "--version"}); err != nil && ctx.Err() == nil {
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

// enableBootUnit has the next boot run this program's `host boot`. systemd need not hear of it before then.
func (h *Host) enableBootUnit(timeout hoststate.Timeout) (program string, err error) {
	if program, err = h.keepProgram(); err != nil {
		return "", err
	}
	// The program keeps to the timeout by itself. systemd's is for when the program is what hangs.
	seconds := int((timeout.Duration() + 2*cleanUpTime).Seconds())
	link := h.path(bootUnitLink)
	if err := errors.Join(writeSynced(h.path(bootUnitFile), fmt.Sprintf(bootUnitText, program, seconds)), os.MkdirAll(filepath.Dir(link), 0o755)); err != nil {
		return "", err
	}
	if err := os.Symlink(bootUnitFile, link); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return program, store.Sync(filepath.Dir(link))
}

// tidy removes whatever the stored state no longer needs.
func (h *Host) tidy() error {
	run, runErr := h.store.Run()
	arm, armErr := h.store.Arm()
	if err := errors.Join(runErr, armErr); err != nil || run.HalfInstalled() {
		return err
	}
	if err := h.release(); err != nil || arm.Waiting() || run.Complete() && len(run.Kernels) > 0 {
		return err
	}
	err := errors.Join(os.RemoveAll(h.path(bootUnitLink)), os.RemoveAll(h.path(bootUnitFile)), h.store.Unreserve())
	if run != nil || len(h.store.Staged()) > 0 {
		return err
	}
	h.store.RemoveIfEmpty()
	self, selfErr := os.Executable()
	kept := keptProgram(self)
	// A session that a reboot or power cut ended could not remove its upload.
	uploads, _ := filepath.Glob(filepath.Join(filepath.Dir(kept), agent.UploadPattern))
	for _, file := range append(uploads, kept) {
		err = errors.Join(err, os.RemoveAll(file))
	}
	return errors.Join(err, selfErr)
}

// finish forgets a run that is over.
func (h *Host) finish(ctx context.Context, to release.Minor) (*agent.Staging, error) {
	unlock, err := h.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if run, err := h.store.Run(); err != nil || run.HalfInstalled() {
		return nil, cmp.Or(err, error(problem.New("the host has an unfinished install").Then("run this again")))
	}
	result := &agent.Staging{}
	if expected := h.boot.Default(ctx); expected != "" && expected != h.boot.Running() {
		result.Warnings = []string{"the host runs kernel " + h.boot.Running() + " and not its default, " + expected + "; check its boot loader, or every run will reboot it"}
	}
	return result, h.forget(to)
}

// dropArm removes an arming for a release, or for one before it.
func (h *Host) dropArm(to release.Minor) error {
	arm, err := h.store.Arm()
	if arm != nil && arm.To <= to {
		return h.store.RemoveArm()
	}
	return err
}

// forget removes the state of a release and of those before it.
func (h *Host) forget(to release.Minor) error {
	// The run goes before its files: one that had lost them could never be finished.
	if err := errors.Join(h.dropArm(to), h.store.RemoveRun()); err != nil {
		return err
	}
	var err error
	for _, staged := range h.store.Staged() {
		if staged <= to {
			err = errors.Join(err, h.store.RemoveSet(staged))
		}
	}
	return errors.Join(err, h.tidy())
}
