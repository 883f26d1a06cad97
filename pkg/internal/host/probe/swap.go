package probe

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
	"sigs.k8s.io/yaml"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/machineconfig"
)

const (
	kubeletConfig = "/etc/kubernetes/kubelet.conf"
	siteUnits     = "/etc/systemd/system/"
)

// CheckSwap refuses swap that the next boot would turn on. It is usually off now, after a swapoff that nobody made permanent.
func (h *Host) CheckSwap(config *machineconfig.Config) error {
	if !h.kubeletFailsOnSwap(config) {
		return nil
	}
	const cause = "%s turns on swap at the next boot, and the kubelet would then not start"
	if device := h.swapInFstab(); device != "" {
		return problem.New(cause, "the line for "+device+" in /etc/fstab").Then("remove that line, or add noauto to its options")
	}
	enabled, _ := filepath.Glob(h.Path(siteUnits + "*.target.*/*.swap")) // only a pattern can be wrong
	for _, link := range enabled {
		target := strings.TrimSuffix(filepath.Base(filepath.Dir(link)), filepath.Ext(filepath.Dir(link)))
		if name := filepath.Base(link); !h.masked(name) && !h.masked(target) {
			return problem.New(cause, "the unit "+name).Then("run on the host: systemctl disable '%s'", name)
		}
	}
	return nil
}

func (h *Host) kubeletFailsOnSwap(config *machineconfig.Config) bool {
	var settings struct{ FailSwapOn *bool }
	for _, file := range config.Files {
		if file.Path == kubeletConfig {
			_ = yaml.Unmarshal(file.Contents, &settings) // the kubelet's default then holds
		}
	}
	dropIns, _ := filepath.Glob(h.Path(siteUnits + KubeletUnit + ".d/*.conf"))
	turnsItOff := slices.ContainsFunc(dropIns, func(name string) bool {
		text, _ := os.ReadFile(name)
		return runsSwapoff.Match(text)
	})
	return !turnsItOff && (settings.FailSwapOn == nil || *settings.FailSwapOn)
}

var runsSwapoff = regexp.MustCompile(`(?m)^\s*ExecStartPre\s*=.*\bswapoff\b`)

// deviceLinks are where systemd looks for the devices that fstab names by a tag.
var deviceLinks = strings.NewReplacer("PARTUUID=", "/dev/disk/by-partuuid/", "PARTLABEL=", "/dev/disk/by-partlabel/", "UUID=", "/dev/disk/by-uuid/", "LABEL=", "/dev/disk/by-label/", `"`, "")

// swapInFstab reads the file, as systemd knows it only as it was at its last reload.
func (h *Host) swapInFstab() (device string) {
	if h.masked("swap.target") {
		return ""
	}
	for line := range strings.Lines(h.Read("/etc/fstab")) {
		fields := strings.Fields(line)
		if len(fields) < 3 || strings.HasPrefix(fields[0], "#") || fields[2] != "swap" {
			continue
		}
		byHand := len(fields) > 3 && slices.Contains(strings.Split(fields[3], ","), "noauto")
		if !byHand && !h.masked(unit.UnitNamePathEscape(deviceLinks.Replace(fields[0]))+".swap") {
			return fields[0]
		}
	}
	return ""
}

func (h *Host) masked(name string) bool {
	target, _ := os.Readlink(h.Path(siteUnits + name))
	return target == os.DevNull
}
