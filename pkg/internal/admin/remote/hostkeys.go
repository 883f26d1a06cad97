package remote

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"rhel-upgrade/pkg/internal/common/problem"
)

const unknownKeyRemedy = "check the key and add it to known_hosts (plain ssh to the host does that), or pass --accept-new-host-keys"

func (d *Dialer) verifyHostKeys(config *ssh.ClientConfig, h hop, acceptNew bool) error {
	files := slices.DeleteFunc(slices.Clone(h.knownHosts), func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	})
	d.recording.Lock()
	known, err := knownhosts.NewDB(files...)
	d.recording.Unlock()
	if err != nil {
		return problem.New("cannot read the known host keys: %v", err).Then("correct that line, or %s", useSystemSSH)
	}
	// Without this the server may show a key of a type that is not on file, which would look like a changed key.
	config.HostKeyAlgorithms = known.HostKeyAlgorithms(h.keyName)
	name := knownhosts.Normalize(h.keyName)
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		// Each hop is judged by its own name alone; behind a bastion its address is not even known.
		check := func(key ssh.PublicKey) error {
			return known.HostKeyCallback()(h.keyName, &net.TCPAddr{IP: net.IPv4zero}, key)
		}
		err := check(key)
		if certificate, ok := key.(*ssh.Certificate); ok && err != nil && config.HostKeyAlgorithms == nil {
			key = certificate.Key // no authority is on file, so the plain key decides
			err = check(key)
		}
		switch {
		case err == nil:
			return nil
		case knownhosts.IsHostUnknown(err) && acceptNew && h.on("userknownhostsfile"):
			return d.record(h.knownHosts[0], name, key)
		case knownhosts.IsHostUnknown(err) && acceptNew:
			return nil
		case knownhosts.IsHostUnknown(err):
			return problem.New("the host key of %s is unknown (%s %s)", name, key.Type(), ssh.FingerprintSHA256(key)).Then(unknownKeyRemedy)
		}
		return rejection{problem.New("the host key of %s (%s) does not match %s: %v", name, ssh.FingerprintSHA256(key), strings.Join(files, " or "), err).
			Then("find out why it changed; if the host was rebuilt, run ssh-keygen -R %s", name)}
	}
	return nil
}

func (d *Dialer) record(path, name string, key ssh.PublicKey) error {
	d.recording.Lock()
	defer d.recording.Unlock()
	line := knownhosts.Line([]string{name}, key) + "\n"
	if before, _ := os.ReadFile(path); len(before) > 0 && before[len(before)-1] != '\n' {
		line = "\n" + line
	}
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		var file *os.File
		if file, err = os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
			_, err = file.WriteString(line)
			err = errors.Join(err, file.Close())
		}
	}
	if err != nil {
		return problem.New("cannot record the new host key: %v", err).Then("make %s writable", path)
	}
	return nil
}
