package host

import (
	"errors"
	"os"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
)

var newKernel = packages.Move{After: packages.ParseList("kernel-core x86_64 4.18.0-2"), Kernels: []string{"kernel-core"}}

// hostWithGRUB has one variable at most in GRUB's environment, and none can be read while that file is missing.
func hostWithGRUB(t *testing.T) (h *Host, environment func() string) {
	h = hostWith(t, map[string]string{
		"bin/grubby":            "#!/bin/sh\necho id=running\n",
		"bin/grub2-editenv":     "#!/bin/sh\ncase $2 in set) echo $3 >$0.env;; unset) echo >$0.env;; list) read -r line <$0.env && echo $line;; esac\n",
		"bin/grub2-editenv.env": "\n",
	})
	t.Setenv("PATH", h.path("/bin"))
	return h, func() string {
		text, _ := os.ReadFile(h.path("/bin/grub2-editenv.env"))
		return strings.TrimSpace(string(text))
	}
}

func TestARollbackToAnotherKernelStaysOnTheRunningOneUntilTheCheck(t *testing.T) {
	h, environment := hostWithGRUB(t)
	in := h.installerOf(&hoststate.Run{To: 18, Rollback: true})
	in.set = &store.Set{To: 18, Move: newKernel}
	if err := h.store.Keep(in.set); err != nil {
		t.Fatal(err)
	}
	if in.stayOnThisKernel(t.Context()); environment() != "next_entry=running" {
		t.Errorf("before the check: %q", environment())
	}
	if err := in.checkBoot(t.Context()); err != nil || environment() != "" {
		t.Errorf("after it: %q, %v", environment(), err)
	}
}

func TestABootThatFinishesAnInstallFirstSecuresTheNextBoot(t *testing.T) {
	h, environment := hostWithGRUB(t)
	// rpm is the first slow thing that such a boot runs.
	err := errors.Join(
		os.WriteFile(h.path("/bin/rpm"), []byte("#!/bin/sh\ngrub2-editenv - list >>$0.saw; exit 1\n"), 0o755),
		os.MkdirAll(h.store.DownloadDir(18), 0o700),
		h.store.SaveSet(&store.Set{To: 18, Move: newKernel}),
		h.store.SaveRun(&hoststate.Run{To: 18, Phase: hoststate.Installing, Changed: true}))
	if err != nil {
		t.Fatal(err)
	}
	err = h.Boot(t.Context())
	if saw, _ := os.ReadFile(h.path("/bin/rpm.saw")); !strings.HasPrefix(string(saw), "next_entry=running") || environment() == "" {
		t.Errorf("rpm saw %q: %v", saw, err)
	}
}

func TestAnUnreadableGRUBEnvironmentIsFoundByThePlan(t *testing.T) {
	h, _ := hostWithGRUB(t)
	if err := errors.Join(os.MkdirAll(h.path("/var/lib"), 0o755), errors.Join(h.checkBeforeDownload(t.Context(), newKernel, 0)...), os.Remove(h.path("/bin/grub2-editenv.env"))); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(h.checkBeforeDownload(t.Context(), newKernel, 0)...); err == nil || !strings.Contains(problem.From(err).Next, "grub2-editenv") {
		t.Error(err)
	}
}

func TestZiplRecordsTheNewFilesOrTheRebootIsStopped(t *testing.T) {
	for script, boots := range map[string]bool{"exit 0": true, "exit 1": false} {
		h := hostWith(t, map[string]string{"etc/zipl.conf": "", "bin/zipl": "#!/bin/sh\n" + script})
		t.Setenv("PATH", h.path("/bin"))
		if err := h.installerOf(&hoststate.Run{}).checkBoot(t.Context()); (err == nil) != boots {
			t.Errorf("%s: %v", script, err)
		}
	}
}
