package supervisor

import (
	"context"
	"fmt"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"rhel-upgrade/test/lab/internal/controller"
	"rhel-upgrade/test/lab/internal/pki"
	"rhel-upgrade/test/lab/internal/render"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

var pools = []string{"master", "worker"}

// staysBehind reports whether the workers are held on the old release's config, in a paused pool.
func (s *supervisor) staysBehind() bool {
	return s.Shape.Scenario == site.Stuck || s.Shape.Scenario == site.Paused
}

func (s *supervisor) config(pool string, release site.Release) *unstructured.Unstructured {
	return render.Inputs{
		Pool: pool, Release: release, Images: s.Cache.Images, UserCA: s.registryCA.Cert,
		NeedsNewKubelet: release == site.New && s.staysBehind(),
	}.MachineConfig()
}

// renderNewRelease comes while the daemons run, as in a real update. They store a config that reached them by
// a watch differently from one that they found when they started.
func (s *supervisor) renderNewRelease(ctx context.Context) error {
	workers := s.Shape.Nodes + 1
	if err := s.patchPool(ctx, "worker", map[string]any{"paused": s.staysBehind(), "maxUnavailable": workers}); err != nil {
		return err
	}
	for _, pool := range pools {
		if _, err := s.makeTarget(ctx, pool, s.config(pool, site.New)); err != nil {
			return err
		}
	}
	if !s.staysBehind() {
		err := run.Steps(
			func() error { return s.awaitPools(ctx, counts{ready: int32(workers)}) },
			func() error { return s.awaitNodes(ctx) },
			func() error { return s.awaitDaemons(ctx) },
		)
		if err != nil {
			return err
		}
	}
	// The boots that tests count begin here.
	for name := range s.machines {
		if err := os.WriteFile(s.Dir.BootsFile(name), []byte("\n"), 0o644); err != nil {
			return err
		}
	}
	return s.patchPool(ctx, "worker", map[string]any{"maxUnavailable": s.Shape.MaxUnavailable})
}

// makeTarget has a pool's config rendered with the spec of another, and returns the name of the result.
func (s *supervisor) makeTarget(ctx context.Context, pool string, config *unstructured.Unstructured) (string, error) {
	before, err := s.target(ctx, pool)
	if err != nil {
		return "", err
	}
	config.SetAnnotations(map[string]string{render.ControllerVersion: s.build.hash, render.ReleaseVersion: s.release().Version})
	if err := s.cluster.Apply(ctx, render.Source(config, pool)); err != nil {
		return "", err
	}
	if !s.controller.Replaced.Load() {
		if err := s.cluster.Apply(ctx, config); err != nil {
			return "", err
		}
		return config.GetName(), s.patchPool(ctx, pool, map[string]any{"configuration": map[string]any{"name": config.GetName()}})
	}
	var now string
	err = run.Until(ctx, func() (err error) {
		if now, err = s.target(ctx, pool); err == nil && now == before {
			err = fmt.Errorf("the controller has rendered no new config for pool %s; see its log in %s", pool, s.Dir.Path("logs"))
		}
		return err
	})
	return now, err
}

func (s *supervisor) target(ctx context.Context, pool string) (string, error) {
	object, err := s.cluster.Dynamic.Resource(controller.Pools).Get(ctx, pool, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	name, _, err := unstructured.NestedString(object.Object, "spec", "configuration", "name")
	return name, err
}

func (s *supervisor) revise(ctx context.Context, pool string, change site.Revision) (string, error) {
	s.rendering.Lock()
	defer s.rendering.Unlock()
	name, err := s.target(ctx, pool)
	if err != nil {
		return "", err
	}
	old, err := s.cluster.Dynamic.Resource(controller.MachineConfigs).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	config, err := render.Revise(old, pool, change)
	if err != nil {
		return "", err
	}
	return s.makeTarget(ctx, pool, config)
}

func (s *supervisor) rotateCA(ctx context.Context) (string, error) {
	s.rendering.Lock()
	defer s.rendering.Unlock()
	added := pki.NewCA("lab kubelet signer").Cert
	s.kubeletCAs = append(s.kubeletCAs, added)
	return added, s.cluster.ApplyManifest(ctx, "controllerconfig.yaml", s.values())
}
