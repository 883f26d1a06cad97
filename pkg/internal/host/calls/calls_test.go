package calls

import (
	"slices"
	"strings"
	"testing"

	"rhel-upgrade/pkg/machineconfig"
)

var digest = "@sha256:" + strings.Repeat("a", 64)

func config() *machineconfig.Config {
	script := func(path, text string) machineconfig.File {
		return machineconfig.File{Path: path, Mode: 0o755, Contents: []byte(text)}
	}
	file := func(path, text string) machineconfig.File {
		return machineconfig.File{Path: path, Mode: 0o644, Contents: []byte(text)}
	}
	unit := func(name string, enabled bool, text string) machineconfig.Unit {
		return machineconfig.Unit{Name: name, Enabled: &enabled, Contents: []byte(text)}
	}
	return &machineconfig.Config{
		Files: []machineconfig.File{
			script("/usr/local/bin/wrapper", "#!/bin/sh\n# /usr/bin/jq is not called\n/usr/local/bin/inner \"$@\"\n"),
			script("/usr/local/bin/inner", "/usr/local/bin/wrapper\nexec afterburn --provider gcp\n"),
			file("/etc/crio/crio.conf.d/99-later", "default_runtime = \"crun\"\n[crio.runtime.runtimes.crun]\nruntime_path = \"/opt/crun\"\n"),
			file("/etc/crio/crio.conf.d/00-default", "default_runtime = \"runc\"\npause_image = \"quay.test/pod:1\"\n"),
			file("/etc/kubernetes/manifests/dns.yaml", "containers:\n- name: dns\n  image: quay.test/dns"+digest+"\n"),
			file("/etc/kubernetes/providers.yaml", "providers:\n  - name: ecr\n    env:\n      - name: REGION\n"),
		},
		Units: []machineconfig.Unit{
			unit("kubelet.service", true, "ExecStartPre=-/usr/sbin/optional\nExecStart=/usr/local/bin/wrapper /usr/bin/kubelet \\\n"+
				" --image-credential-provider-bin-dir=/usr/libexec/providers --image-credential-provider-config=/etc/kubernetes/providers.yaml --root=/var/lib/kubelet\n"),
			unit("on.service", true, "ExecStart=/usr/bin/podman run mirror.test:5000/on"+digest+"\n"),
			unit("off.service", false, "ExecStart=/usr/bin/runc quay.test/off"+digest+"\n"),
			unit("coreos.service", true, "ConditionPathExists=/run/ostree-booted\nExecStart=/usr/bin/jq quay.test/coreos"+digest+"\n"),
		},
	}
}

func TestProgramsAreFoundThroughWrapperScripts(t *testing.T) {
	var names []string
	for _, program := range Programs(config(), 18) {
		names = append(names, program.Name)
	}
	if want := []string{"/opt/crun", "/usr/bin/kubelet", "/usr/bin/podman", "/usr/libexec/providers/ecr", "afterburn"}; !slices.Equal(names, want) {
		t.Error(names)
	}
}

func TestAProgramThatTheReleaseDoesNotShipIsNotDemanded(t *testing.T) {
	if programs := Programs(config(), 17); slices.ContainsFunc(programs, func(p Program) bool { return p.Name == "afterburn" }) {
		t.Error(programs)
	}
}

func TestImagesAreThoseThatTheBootNeeds(t *testing.T) {
	if got, want := Images(config()), []string{"mirror.test:5000/on" + digest, "quay.test/dns" + digest, "quay.test/pod:1"}; !slices.Equal(got, want) {
		t.Error(got)
	}
}
