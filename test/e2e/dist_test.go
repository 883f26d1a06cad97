//go:build lab

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

// outsideLab runs a script on this machine, with its own caches and network, and with the words as $1, $2 and so on.
func outsideLab(t *testing.T, dir, script string, words ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-ec", script, "bash"}, words...)...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestDistInstallsAndUpgradesOutsideTheCheckout(t *testing.T) {
	w := start(t, lab.Options{Nodes: 3})
	dist, unpacked := w.home("dist"), w.home("unpacked")
	outsideLab(t, w.Home(), `export GNUPGHOME=$(mktemp -d); trap 'gpgconf --kill all; rm -r $GNUPGHOME' EXIT
		gpg --batch --passphrase '' --quick-generate-key packager@lab.test rsa2048 sign
		gpg --armor --export >signing.pub; gpg --armor --export-secret-keys >signing.key`)
	// With the flags of `make build`, Go's cache has all the packages.
	outsideLab(t, "../..", `make dist PLATFORMS=linux/amd64 DIST_BUILD_FLAGS= DIST="$1" RPM_SIGNING_KEY="$2"`, dist, w.home("signing.key"))
	outsideLab(t, dist, `sha256sum --check SHA256SUMS; test "$(ls | wc -l)" = $(($(wc -l <SHA256SUMS) + 1))`)

	w.admin("sh", "-ec", `cp "$0"/*.rpm "$1"/tool.rpm; cp ~/signing.pub "$1"`, dist, w.NodePath("rhel-0", "/root"))
	const install = "dnf -y -q --disablerepo='*' --setopt=localpkg_gpgcheck=1 install /root/tool.rpm"
	w.sh("rhel-0", "if "+install+"; then exit 1; fi; rpm --import /root/signing.pub; "+install+"; rpm --verify rhel-upgrade")
	w.sh("rhel-0", "gzip -dc /usr/share/man/man1/rhel-upgrade.1.gz | grep -q 'EXIT STATUS'")

	// The admin's machine gets the RPM's files as the node has them.
	w.check(os.Mkdir(unpacked, 0o755))
	w.sh("rhel-0", "rpm -ql rhel-upgrade | tar -cf /root/files.tar --no-recursion -T -")
	outsideLab(t, unpacked, `tar -xf "$1"`, w.NodePath("rhel-0", "/root/files.tar"))
	fromHome := func(script string) *process {
		return w.beginProgram([]string{"LC_ALL=C.UTF-8", "ANSIBLE_PLAYBOOK=" + ansiblePlaybook}, "bash", "-ec", "cd; PATH=~/unpacked/usr/bin:$PATH; "+script).exits(0)
	}
	fromHome("oc rhel-upgrade --version; oc rhel-upgrade status").says(`rhel-upgrade \d+\.\d+\.\d+ \(commit [0-9a-f]{12}`, `rhel-0 .*v1\.30`)
	fromHome(`. unpacked/usr/share/bash-completion/completions/rhel-upgrade
		offers() { COMP_WORDS=(rhel-upgrade "$@") COMP_CWORD=$# COMPREPLY=(); _rhel_upgrade; echo "<${COMPREPLY[*]}>"; }
		offers sta; offers host ver; offers --node rhel-0 --max; offers status --fr
		offers --yes --node ''; offers status --pool w; offers --reboot = if; offers --all --plan ''`).
		says("<stage status>\n<verify>\n<--max-unavailable>\n<--from>\n<rhel-0 rhel-1 rhel-2>\n<worker>\n<if-needed>\n<>\n")
	w.assertNeverTaken("rhel-0")

	// An upload would change its directory's time, even if it were removed again.
	const uploadTime = "stat -c %y /usr/local/sbin"
	before := w.sh("rhel-0", uploadTime)
	w.write(w.NodePath("rhel-0", lab.ScriptletHook), "#!/bin/sh\nreadlink /proc/[0-9]*/exe | grep rhel-upgrade | sort -u >/root/running\n", 0o755)
	w.write(w.home("hosts"), "[workers]\nrhel-[0:2]\n[workers:vars]\nopenshift_kubeconfig_path="+w.Kubeconfig()+"\n", 0o600)
	fromHome("$ANSIBLE_PLAYBOOK -i hosts unpacked/usr/share/ansible/rhel-upgrade/playbooks/upgrade.yml --limit rhel-0")
	w.assertUpgraded("rhel-0", 1)
	if running := w.sh("rhel-0", "cat /root/running"); running != "/usr/bin/rhel-upgrade" || w.sh("rhel-0", uploadTime) != before {
		t.Errorf("something was uploaded; during the install these ran: %s", running)
	}

	before = w.sh("rhel-1", uploadTime)
	fromHome(`ansible-galaxy collection install --offline dist/*.tar.gz; ansible-doc rhel_upgrade.workers.rhel_upgrade
		$ANSIBLE_PLAYBOOK -i hosts rhel_upgrade.workers.upgrade --limit rhel-1`).says("package_lists")
	w.assertUpgraded("rhel-1", 1)
	if w.sh("rhel-1", uploadTime) == before {
		t.Error("an upload leaves the directory's time alone, so that proves nothing")
	}

	checkout, err := filepath.Abs("../..")
	w.check(err)
	outsideLab(t, w.Home(), `git clone --quiet "$1" clone; make -C clone build`, "file://"+checkout)
	fromHome("clone/bin/rhel-upgrade --version; clone/bin/rhel-upgrade --node rhel-2").says(outsideLab(t, w.home("clone"), "git rev-parse --short=12 HEAD") + `\)`)
	w.assertUpgraded("rhel-2", 1)

	w.sh("rhel-0", "dnf -y -q --disablerepo='*' remove rhel-upgrade; test -z \"$(find /usr -name '*rhel[-_]upgrade*')\"")
}
