package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"rhel-upgrade/test/lab/internal/cluster"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// controllerBuild is what is compiled into a controller. It renders only from objects that carry the same.
type controllerBuild struct{ version, hash string }

var buildLine = regexp.MustCompile(`\] Version: (\S+) \((\S+)\)`)

// startRealController hands over from the stand-in, which has played the old release's controller.
func (s *supervisor) startRealController(ctx context.Context) error {
	program := s.Shape.Real.Controller
	if program == "" {
		return nil
	}
	kubeconfig, err := s.cluster.Kubeconfig(s.cluster.CA.Issue("machine-config-controller", "lab"))
	path := s.Dir.Path("pki", "controller-kubeconfig")
	if err := errors.Join(err, os.WriteFile(path, []byte(kubeconfig), 0o600), s.cluster.ApplyManifest(ctx, "controller.yaml", s.values())); err != nil {
		return err
	}
	s.controller.Replaced.Store(true)
	if _, err := cluster.Daemon(s.Dir, program, "start", "--kubeconfig="+path, "--payload-version="+site.New.Version, "--resourcelock-namespace="+site.MCONamespace); err != nil {
		return err
	}
	log := s.Dir.Path("logs", filepath.Base(program)+".log")
	err = run.Until(ctx, func() error {
		text, err := os.ReadFile(log)
		match := buildLine.FindStringSubmatch(string(text))
		if match == nil {
			return errors.Join(fmt.Errorf("the controller has not named its version; it said:\n%s", run.Tail(string(text), 10)), err)
		}
		s.build = controllerBuild{match[1], match[2]}
		return nil
	})
	if err != nil {
		return err
	}
	return s.cluster.ApplyManifest(ctx, "controllerconfig.yaml", s.values())
}
