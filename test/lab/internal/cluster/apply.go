package cluster

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/template"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

//go:embed manifests
var manifests embed.FS

// Pool is a MachineConfigPool to start with.
type Pool struct{ Name, Config string }

// Values fill in the manifests.
type Values struct {
	// Release is the cluster's.
	Release  site.Release
	Images   site.Images
	UserCA   string
	Pools    []Pool
	Replicas int
	// Of the ControllerConfig: the kubelets' CAs in base64, the build of the controller that may use it, and its generation.
	KubeletCA, ControllerBuild string
	ControllerGeneration       int
}

// ApplyManifest applies one of the files in manifests/.
func (c *Cluster) ApplyManifest(ctx context.Context, name string, values Values) error {
	source, err := template.ParseFS(manifests, "manifests/"+name)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	err = source.Option("missingkey=error").Execute(&text, map[string]any{
		"Values": values, "Old": site.Old, "New": site.New, "Now": time.Now().UTC().Format(time.RFC3339),
		"ProxyURL": site.ProxyURL, "NoProxy": site.NoProxy,
	})
	if err != nil {
		return err
	}
	return c.applyYAML(ctx, &text)
}

// ApplyCRDs applies the definitions in a directory.
func (c *Cluster) ApplyCRDs(ctx context.Context, dir string) error {
	files, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	if err != nil {
		return err
	}
	var all bytes.Buffer
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		all.Write(append(data, "\n---\n"...))
	}
	return c.applyYAML(ctx, &all)
}

func (c *Cluster) applyYAML(ctx context.Context, text io.Reader) error {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(text); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return c.Apply(ctx, objects...)
		} else if err != nil {
			return err
		}
		if len(object.Object) > 0 {
			objects = append(objects, object)
		}
	}
}

// Apply creates objects with their status, waiting for namespaces and definitions that are on their way.
// It uses server-side apply, since a create is held for two seconds while its CRD is new.
func (c *Cluster) Apply(ctx context.Context, objects ...*unstructured.Unstructured) error {
	var group errgroup.Group
	for _, object := range objects {
		group.Go(func() error {
			resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
			client := c.Dynamic.Resource(resource).Namespace(object.GetNamespace())
			options := metav1.ApplyOptions{FieldManager: "lab", Force: true}
			return run.Until(ctx, func() error {
				_, err := client.Apply(ctx, object.GetName(), object, options)
				if err == nil && object.Object["status"] != nil {
					_, err = client.ApplyStatus(ctx, object.GetName(), object, options)
				}
				if err != nil {
					return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
				}
				return nil
			})
		})
	}
	return group.Wait()
}
