package supervisor

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

func (s *supervisor) release() site.Release {
	if s.updatedTo != nil {
		return *s.updatedTo
	}
	return site.New
}

// update takes the cluster to the patch release in a real update's order, and returns once the pools have their new configs as targets.
// Without a reboot the release keeps the OS image, and changes a file that CRI-O only has to reload.
func (s *supervisor) update(ctx context.Context, withReboot bool) error {
	to, change := site.Patch, site.Revision{OSImage: site.Patch.OSImage}
	if !withReboot {
		to.OSImage = site.New.OSImage
		change = site.Revision{Files: map[string]string{"/etc/containers/policy.json": `{"default": [{"type": "insecureAcceptAnything"}]}` + "\n"}}
	}
	if s.updatedTo != nil {
		return errors.New("the cluster has been updated already")
	}
	s.updatedTo = &to

	reportVersion := func(operator string) func() error {
		return func() error {
			return s.replaceInStatus(ctx, "clusteroperators", operator, "versions/0/version", to.Version)
		}
	}
	render := func(pool string) func() error {
		return func() error {
			_, err := s.revise(ctx, pool, change)
			return err
		}
	}
	return run.Steps(
		func() error {
			return s.replaceInStatus(ctx, "clusterversions", "version", "desired/version", to.Version)
		},
		reportVersion("kube-apiserver"),
		reportVersion("network"),
		func() error { return s.announceOSImage(ctx, to) },
		func() error { return s.cluster.ApplyManifest(ctx, "controllerconfig.yaml", s.values()) },
		render("master"),
		render("worker"),
		reportVersion("machine-config"), // it does not wait for the workers
	)
}

func (s *supervisor) replaceInStatus(ctx context.Context, resource, name, path, value string) error {
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/status/%s","value":%q}]`, path, value)
	kind := schema.GroupVersionResource{Group: "config.openshift.io", Version: "v1", Resource: resource}
	_, err := s.cluster.Dynamic.Resource(kind).Patch(ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

func (s *supervisor) announceOSImage(ctx context.Context, to site.Release) error {
	patch := fmt.Appendf(nil, `{"data":{"releaseVersion":%q,"baseOSContainerImage":%q}}`, to.Version, to.OSImage)
	_, err := s.cluster.Kube.CoreV1().ConfigMaps(site.MCONamespace).Patch(ctx, "machine-config-osimageurl", types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
