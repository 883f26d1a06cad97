package snapshot

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/login"
)

const pageSize = 500

// Live reads snapshots from an API server. It is safe for concurrent use.
type Live struct {
	sources        []source
	configs        dynamic.ResourceInterface
	configMetadata metadata.ResourceInterface
}

// source is a collection to list and watch.
type source struct {
	kind *kind
	// selector is of fields.
	selector, labels string
	list             func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch            func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

type client[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// sourcesOf gives one source for each name that matters, or one for the whole kind.
func sourcesOf[List runtime.Object](k *kind, c client[List]) (sources []source) {
	s := source{kind: k, watch: c.Watch, list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.List(ctx, options)
	}}
	if k.names == nil {
		return []source{s}
	}
	for _, name := range k.names {
		s.selector = "metadata.name=" + name
		sources = append(sources, s)
	}
	return sources
}

// NewLive makes no request.
func NewLive(config *rest.Config) (*Live, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil // a read is a few dozen requests, and bounds its own concurrency
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	custom, err := dynamic.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	partial, err := metadata.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	core, err := corev1client.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}

	l := &Live{configs: custom.Resource(configs.groupVersionResource()), configMetadata: partial.Resource(configs.groupVersionResource())}
	for _, k := range []*kind{clusterVersions, operators, pools} {
		l.sources = append(l.sources, sourcesOf[*unstructured.UnstructuredList](k, custom.Resource(k.groupVersionResource()))...)
	}
	l.sources = append(l.sources, sourcesOf[*corev1.ConfigMapList](configMaps, core.ConfigMaps(operatorNamespace))...)
	l.sources = append(l.sources, sourcesOf[*corev1.NodeList](nodes, core.Nodes())...)
	pods := sourcesOf[*corev1.PodList](daemonPods, core.Pods(operatorNamespace))[0]
	pods.labels = appLabel + "=" + daemonApp
	l.sources = append(l.sources, pods)
	return l, nil
}

// IncludeAllOperators has every later snapshot hold them, unless the account may not list them. It comes before any other use.
func (l *Live) IncludeAllOperators(ctx context.Context) {
	isOperators := func(s source) bool { return s.kind == operators }
	all := l.sources[slices.IndexFunc(l.sources, isOperators)]
	all.selector = ""
	if _, err := all.list(ctx, metav1.ListOptions{Limit: 1}); !apierrors.IsForbidden(err) { // the read that follows reports any other error
		l.sources = append(slices.DeleteFunc(l.sources, isOperators), all)
	}
}

// Read asks the API server afresh for everything.
func (l *Live) Read(ctx context.Context) (*gate.Snapshot, error) {
	objects, _, err := l.listAll(ctx)
	if err != nil {
		return nil, err
	}
	snapshot := objects.snapshot(time.Now())
	if err := l.addConfigs(ctx, snapshot, configCache{}); err != nil {
		return nil, err
	}
	return snapshot, nil
}

// listAll also gives the resource version of each source, to watch from. That of one that is withheld is empty.
func (l *Live) listAll(ctx context.Context) (store, []string, error) {
	objects, versions := newStore(), make([]string, len(l.sources))
	var mutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for i, s := range l.sources {
		group.Go(func() (err error) {
			versions[i], err = s.each(ctx, func(o object) {
				mutex.Lock()
				defer mutex.Unlock()
				objects[s.kind][o.GetName()] = o
			})
			if s.kind.withheld(err) {
				return nil
			}
			return s.kind.explain("list", err)
		})
	}
	err := group.Wait()
	return objects, versions, err
}

func (s source) each(ctx context.Context, visit func(object)) (resourceVersion string, err error) {
	options := metav1.ListOptions{FieldSelector: s.selector, LabelSelector: s.labels, Limit: pageSize}
	for {
		page, err := s.list(ctx, options)
		if err != nil {
			return "", err
		}
		// WithAlloc copies each item, so that none keeps its untrimmed page alive.
		err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			o, err := s.kind.convert(item)
			if err == nil {
				visit(o)
			}
			return err
		})
		if err != nil {
			return "", err
		}
		list, err := meta.ListAccessor(page)
		if err != nil {
			return "", err
		}
		options.Continue = list.GetContinue()
		if options.Continue == "" {
			return list.GetResourceVersion(), nil
		}
	}
}

func (k *kind) convert(item runtime.Object) (object, error) {
	switch item := item.(type) {
	case *unstructured.Unstructured:
		o := k.empty()
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, o); err != nil {
			return nil, fmt.Errorf("%s %s is malformed: %w", k.Kind, item.GetName(), err)
		}
		return trim(o), nil
	case object:
		return trim(item), nil
	}
	return nil, fmt.Errorf("the server sent a %T for a %s", item, k.Kind)
}

func (k *kind) withheld(err error) bool { return k == daemonPods && apierrors.IsForbidden(err) }

func (k *kind) explain(verb string, err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the server has no %s; check that the context is an OpenShift 4 cluster's: %w", k.resource, err)
	case login.Untrusted(err):
		return fmt.Errorf("the server's certificate is not the one that the kubeconfig expects; check its server and certificate-authority, or log in again with oc login: %w", err)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the server refused the credentials; log in again with oc login: %w", err)
	}
	return fmt.Errorf("cannot %s %s: %w", verb, k.resource, err)
}
