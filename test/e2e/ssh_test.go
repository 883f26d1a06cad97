//go:build lab

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

// sshSite is a lab whose admin and hosts are set up in one awkward way after another.
type sshSite struct {
	*world
	dir string
}

// with runs verify, which needs root on the host and changes nothing, under an SSH configuration.
func (s sshSite) with(config string, code int, args ...string) *process {
	s.t.Helper()
	file := s.write(filepath.Join(s.dir, "test-config"), config, 0o600)
	return s.run(code, append(args, "verify", "--node", "rhel-0", "--ssh-config", file)...)
}

func (s sshSite) authorize(key string) {
	for _, node := range []string{"rhel-0", "rhel-1"} {
		s.sh(node, "echo '"+strings.TrimSpace(s.read(key+".pub"))+"' >>/root/.ssh/authorized_keys")
	}
}

func (s sshSite) keygen(name string, args ...string) string {
	key := filepath.Join(s.dir, name)
	s.admin("ssh-keygen", append([]string{"-q", "-f", key}, args...)...)
	return key
}

func (s sshSite) logins(node string) int {
	count, err := s.Logins(s.t.Context(), node)
	s.check(err)
	return count
}

func TestSSHAtAwkwardSites(t *testing.T) {
	w := start(t, lab.Options{})
	s := sshSite{w, filepath.Join(w.Home(), ".ssh")}
	const root = "User root\n"
	for _, behaviour := range []struct {
		name string
		test func()
	}{
		{"a config saved on Windows reads the same", func() {
			s.with("\ufeffHost rhel-*\r\n  USER root\r\n", 0)
		}},
		{"a bastion is verified under its own name", func() {
			before := s.logins("rhel-1")
			s.with("Host rhel-0\n ProxyJump rhel-1\nHost *\n"+root, 0)
			s.with(root, 0, "--jump", "root@rhel-1:22")
			s.with(root, 0, "--jump", "root@rhel-1", "--ssh=system")
			if got := s.logins("rhel-1") - before; got != 3 {
				t.Errorf("the bastion saw %d logins, want 3", got)
			}
		}},
		{"a block applies as it does in OpenSSH", func() {
			s.with("Host infra-*\trhel-*\n"+root+"Host *\n User visitor\n", 0)
			s.with("Match host rhel-* exec false\n User visitor\nHost *\n"+root, 0)
		}},
		{"ProxyCommand goes to OpenSSH", func() {
			const config = root + "Host rhel-0\n ProxyCommand ssh -W %h:%p rhel-1\n"
			before := s.logins("rhel-1")
			s.with(config, 3, "--ssh=builtin").says("ProxyCommand", "--ssh=system")
			s.with(config, 0)
			if s.logins("rhel-1") != before+1 {
				t.Error("the ProxyCommand was not run")
			}
		}},
		{"a name that is not an address falls back to the Node's", func() {
			s.with(root+"Host rhel-0\n HostName nowhere.test\n", 0)
			s.with(root+"Host rhel-0\n HostName nowhere.test\n", 0, "--ssh=system")
			s.with(root, 3, "--ssh-host", "nowhere.test").says("cannot reach")
		}},
		{"host keys: new, hashed, of the type on file, changed", func() {
			known := filepath.Join(s.dir, "other_hosts")
			config := root + "UserKnownHostsFile " + known + "\n"
			s.with(config, 3, "--ssh=system").says("host key of rhel-0 is unknown")
			s.with(config, 3)
			if exists(known) {
				t.Error("known_hosts was written unasked")
			}
			s.with(config, 0, "--accept-new-host-keys")
			w.admin("ssh-keygen", "-H", "-f", known)
			w.sh("rhel-0", "ssh-keygen -A; for key in /etc/ssh/ssh_host_*_key; do echo HostKey $key; done >/etc/ssh/sshd_config.d/keys.conf; systemctl restart ssh")
			s.with(config, 0)
			w.write(known, "rhel-0 "+w.sh("rhel-0", "cat /etc/ssh/ssh_host_rsa_key.pub")+"\r\n", 0o600)
			s.with(config, 0)
			w.write(known, "rhel-0 "+w.sh("rhel-1", "cat /etc/ssh/ssh_host_ed25519_key.pub")+"\n", 0o600)
			s.with(config, 3, "--accept-new-host-keys").says("does not match")
		}},
		{"encrypted keys and agents", func() {
			key := s.keygen("locked", "-t", "rsa", "-N", "open sesame")
			s.authorize(key)
			config := root + "IdentityFile " + key + "\n"
			s.with(config, 3).says("cannot unlock the key")
			s.with(config, 0, "RHEL_UPGRADE_KEY_PASSPHRASE=open sesame")
			file := w.write(filepath.Join(s.dir, "agent-only"), root+"IdentityFile /nowhere\n", 0o600)
			w.run(3, "verify", "--node", "rhel-0", "--ssh-config", file).says("refused the SSH login as root")
			w.beginProgram(nil, "ssh-agent", "sh", "-c", `ssh-add ~/.ssh/id_ed25519 && rhel-upgrade verify --node rhel-0 --ssh-config "$0"`, file).exits(0)
			w.write(filepath.Join(s.dir, "token.pub"), w.read(filepath.Join(s.dir, "id_ed25519.pub")), 0o600)
			w.write(file, root+"IdentitiesOnly yes\nIdentityFile ${HOME}/.ssh/token.pub\n", 0o600)
			w.beginProgram(nil, "ssh-agent", "sh", "-c", `ssh-add ~/.ssh/id_ed25519 && rhel-upgrade verify --node rhel-0 --ssh=builtin --ssh-config "$0"`, file).exits(0)
		}},
		{"certificates for users and hosts", func() {
			authority, key := s.keygen("ca", "-t", "ed25519", "-N", ""), s.keygen("signed", "-t", "ecdsa", "-N", "")
			w.admin("ssh-keygen", "-q", "-s", authority, "-I", "admin", "-n", "root", key+".pub")
			hostKey := w.write(filepath.Join(s.dir, "host.pub"), w.sh("rhel-0", "cat /etc/ssh/ssh_host_ed25519_key.pub"), 0o644)
			w.admin("ssh-keygen", "-q", "-s", authority, "-I", "host", "-h", "-n", "rhel-0", hostKey)
			w.write(w.NodePath("rhel-0", "/etc/ssh/ca.pub"), w.read(authority+".pub"), 0o644)
			w.write(w.NodePath("rhel-0", "/etc/ssh/host-cert.pub"), w.read(filepath.Join(s.dir, "host-cert.pub")), 0o644)
			w.sh("rhel-0", `printf 'TrustedUserCAKeys /etc/ssh/ca.pub\nHostCertificate /etc/ssh/host-cert.pub\n' >/etc/ssh/sshd_config.d/ca.conf; systemctl restart ssh`)
			known := w.write(filepath.Join(s.dir, "authorities"), "@cert-authority rhel-* "+w.read(authority+".pub"), 0o600)
			s.with(root+"IdentityFile "+key+"\nUserKnownHostsFile "+known+"\n", 0)
			s.with(root, 0) // the plain key on file still serves
		}},
		{"a directory mounted noexec is explained", func() {
			w.sh("rhel-0", "mount -t tmpfs -o noexec tmpfs /usr/local/sbin")
			s.with(root, 3).says("noexec", "--host-dir")
			w.sh("rhel-0", `mkdir "/opt/it's (here)"`)
			s.with(root, 0, "--host-dir", "/opt/it's (here)")
			w.sh("rhel-0", `rmdir "/opt/it's (here)"; umount /usr/local/sbin`)
		}},
		{"sudo with a password, requiretty, a banner and a noisy shell", func() {
			w.sh("rhel-0", `echo 'cloud-user:p@ss "$(w0rd)' | chpasswd
				rm /etc/sudoers.d/*; printf 'Defaults requiretty, umask=0077\ncloud-user ALL=(ALL) ALL\n' >/etc/sudoers.d/site
				echo 'Authorised use only' >/etc/banner; echo 'Banner /etc/banner' >/etc/ssh/sshd_config.d/banner.conf; systemctl restart ssh
				usermod -s /bin/bash cloud-user; echo 'printf "{welcome"; echo warning >&2' >~cloud-user/.bashrc`)
			const config, password = "User cloud-user\n", `RHEL_UPGRADE_SUDO_PASSWORD=p@ss "$(w0rd)`
			s.with(config, 3).says("sudo needs a password")
			s.with(config, 3, "RHEL_UPGRADE_SUDO_PASSWORD=wrong").says("sudo refused the password")
			s.with(config, 0, password, "--ssh=system")
			w.assertNoTraces("rhel-0")
			before := s.logins("rhel-0")
			w.run(0, password, "--node", "rhel-0", "--ssh-user", "cloud-user")
			w.assertUpgraded("rhel-0", 1)
			if got := s.logins("rhel-0") - before; got != 2 {
				t.Errorf("%d SSH connections for two boots", got)
			}
			if strings.Contains(w.printed.String()+w.sh("rhel-0", "journalctl"), "w0rd") {
				t.Error("the sudo password was shown or logged")
			}
		}},
	} {
		t.Log(behaviour.name)
		behaviour.test()
	}
}
