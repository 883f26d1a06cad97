// Package images pulls container images into the store that podman shares with CRI-O.
package images

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/command"
)

const pullSecret = "/var/lib/kubelet/config.json"

var (
	permanent   = regexp.MustCompile(`(?i)x509|unauthorized|authentication required|denied|manifest unknown|not found|invalid reference|no space left|rejected`)
	retryDelays = []time.Duration{2 * time.Second, 5 * time.Second}
)

// Puller pulls by one route.
type Puller struct {
	Proxy       agent.Proxy
	CABundle    string
	NoTLSVerify bool
	Progress    func(string)
}

// Missing returns the images that the host lacks.
func Missing(ctx context.Context, references []string) []string {
	var missing []string
	for _, reference := range references {
		if _, err := command.Run(ctx, "podman", "image", "exists", "--", reference); err != nil {
			missing = append(missing, reference)
		}
	}
	return missing
}

// Require pulls an image, retrying what is transient, and says which hop failed.
func (p Puller) Require(ctx context.Context, reference string) error {
	err := p.Pull(ctx, reference)
	for _, delay := range retryDelays {
		if err == nil || permanent.MatchString(err.Error()) {
			break
		}
		p.Progress("the pull failed; trying again")
		if err := command.Pause(ctx, delay); err != nil {
			return err
		}
		err = p.Pull(ctx, reference)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	// podman's error names the place it really went to, which under a mirror is not the image's own.
	hop := p.probe(ctx, registryTried(err.Error(), reference), err.Error())
	return problem.New("cannot pull %s: %s (%v)", reference, hop.Cause, err).Then("%s", hop.Next)
}

// Pull makes one attempt.
func (p Puller) Pull(ctx context.Context, reference string) error {
	p.Progress("pulling " + reference + " " + p.describeRoute(reference))
	// Go programs read this directory as well as the system's bundle, so the host's trust is left as it is.
	certs, err := os.MkdirTemp("", "rhel-upgrade-ca-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(certs)
	if err := os.WriteFile(filepath.Join(certs, "cluster.crt"), []byte(p.CABundle), 0o600); err != nil {
		return err
	}
	env := []string{"SSL_CERT_DIR=" + certs}
	for name, value := range map[string]string{"http_proxy": p.Proxy.HTTP, "https_proxy": p.Proxy.HTTPS, "no_proxy": p.Proxy.NoProxy} {
		env = append(env, name+"="+value, strings.ToUpper(name)+"="+value)
	}
	argv := []string{"podman", "pull", "--quiet", "--authfile", pullSecret}
	if p.NoTLSVerify { // otherwise unset, so that registries.conf decides
		argv = append(argv, "--tls-verify=false")
	}
	output, err := command.RunWith(ctx, env, append(argv, "--", reference)...)
	if err != nil && strings.Contains(output.Stderr, "invalid policy") {
		p.Progress("this podman is too old for policy.json; pulling through CRI-O")
		_, err = command.Run(ctx, "crictl", "pull", "--", reference)
	}
	return err
}
