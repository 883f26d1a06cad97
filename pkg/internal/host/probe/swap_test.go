package probe

import (
	"os"
	"testing"

	"rhel-upgrade/pkg/machineconfig"
)

func TestOnlySwapThatWouldStopTheKubeletIsRefused(t *testing.T) {
	const fstab, line = "/etc/fstab", "UUID=ab-12\tnone swap defaults 0 0\r\n"
	for name, c := range map[string]struct {
		files           map[string]string
		masked, kubelet string
		refused         bool
	}{
		"in fstab":           {files: map[string]string{fstab: "/dev/sda1 / xfs defaults\n" + line}, refused: true},
		"with no options":    {files: map[string]string{fstab: "/swapfile none swap"}, refused: true},
		"commented out":      {files: map[string]string{fstab: "#" + line}},
		"only by hand":       {files: map[string]string{fstab: "/swapfile none swap sw,noauto 0 0"}},
		"masked":             {files: map[string]string{fstab: line}, masked: `dev-disk-by\x2duuid-ab\x2d12.swap`},
		"all of it masked":   {files: map[string]string{fstab: line, siteUnits + "swap.target.wants/a.swap": ""}, masked: "swap.target"},
		"a unit":             {files: map[string]string{siteUnits + "multi-user.target.wants/a.swap": ""}, refused: true},
		"a kubelet that may": {files: map[string]string{fstab: line}, kubelet: `{"failSwapOn": false}`},
		"turned off first":   {files: map[string]string{fstab: line, siteUnits + "kubelet.service.d/a.conf": "ExecStartPre=/sbin/swapoff -a"}},
	} {
		c.files[siteUnits+"other.service"] = ""
		h := hostWith(t, c.files)
		if c.masked != "" {
			if err := os.Symlink(os.DevNull, h.Path(siteUnits+c.masked)); err != nil {
				t.Fatal(err)
			}
		}
		config := &machineconfig.Config{Files: []machineconfig.File{{Path: kubeletConfig, Contents: []byte(c.kubelet)}}}
		if err := h.CheckSwap(config); (err != nil) != c.refused {
			t.Errorf("%s: %v", name, err)
		}
	}
}
