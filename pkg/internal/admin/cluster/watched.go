package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
)

type collection[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// watched is a list that a watch keeps current. It is asked for when it is first read, and again once that watch has ended.
type watched[List runtime.Object] struct {
	source collection[List]
	fields string
	// listing lets readers that come together share one list.
	listing *semaphore.Weighted

	mu sync.Mutex
	// objects are by namespace and name, as of version. That is empty before the first list.
	objects map[string]runtime.Object
	version string
	// unwatch is nil while there is no watch.
	unwatch context.CancelFunc
	changed chan struct{}
}

// A list asks for one of these versions. Asking for any other can hang, as the API server waits for its cache to reach it,
// which may take until the next object of that kind changes.
const (
	fromCache = "0"
	// Before Kubernetes 1.31 a list of the latest reads the whole kind from etcd, whatever its selector.
	latest = ""
)

func newWatched[List runtime.Object](source collection[List], fields string) *watched[List] {
	return &watched[List]{source: source, fields: fields, listing: semaphore.NewWeighted(1), changed: make(chan struct{})}
}

// read returns objects that must not be changed, and a channel that closes when the watch has news.
func (w *watched[List]) read(ctx context.Context) (objects []runtime.Object, changed <-chan struct{}, _ error) {
	if err := w.list(ctx, false); err != nil {
		return nil, nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(w.objects)) {
		objects = append(objects, w.objects[key])
	}
	return objects, w.changed, nil
}

// list does nothing while the watch works, unless the list has to be fresh.
func (w *watched[List]) list(ctx context.Context, fresh bool) error {
	if w.listing.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer w.listing.Release(1)
	w.mu.Lock()
	watching, known := w.unwatch != nil, w.version
	w.mu.Unlock()
	if watching && !fresh {
		return nil
	}

	if !fresh {
		objects, version, err := w.fetch(ctx, fromCache)
		if err != nil {
			return err
		}
		if known == "" || isAtLeast(version, known) {
			w.restart(objects, version)
			return nil
		}
		// The cache is behind what has been seen, and might bring back a pod that has gone.
	}
	objects, version, err := w.fetch(ctx, latest)
	if err != nil {
		return err
	}
	w.restart(objects, version)
	return nil
}

func (w *watched[List]) fetch(ctx context.Context, wanted string) (objects []runtime.Object, version string, _ error) {
	options := metav1.ListOptions{FieldSelector: w.fields, ResourceVersion: wanted}
	list, err := retry(ctx, func(ctx context.Context) (List, error) { return w.source.List(ctx, options) })
	if err != nil {
		return nil, "", err
	}
	objects, objectsErr := meta.ExtractList(list)
	version, versionErr := meta.NewAccessor().ResourceVersion(list)
	return objects, version, cmp.Or(objectsErr, versionErr)
}

func isAtLeast(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order >= 0
}

func (w *watched[List]) restart(objects []runtime.Object, version string) {
	w.stop()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.objects, w.version = make(map[string]runtime.Object, len(objects)), version
	for _, object := range objects {
		w.objects[keyOf(object)] = object
	}
	var watching context.Context
	watching, w.unwatch = context.WithCancel(context.Background())
	go w.follow(watching, version)
}

func keyOf(object runtime.Object) string {
	named := object.(metav1.Object)
	return named.GetNamespace() + "/" + named.GetName()
}

// follow ends at the first trouble. The next read then lists again, and that reports an error that lasts.
func (w *watched[List]) follow(watching context.Context, version string) {
	defer w.unlessStopped(watching, func() {
		w.unwatch()
		w.unwatch = nil
	})
	watcher, err := w.source.Watch(watching, metav1.ListOptions{FieldSelector: w.fields, ResourceVersion: version})
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			return
		}
		w.unlessStopped(watching, func() { w.note(event) })
	}
}

// unlessStopped keeps an old watch from writing over a newer list.
func (w *watched[List]) unlessStopped(watching context.Context, change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if watching.Err() == nil {
		change()
	}
}

func (w *watched[List]) note(event watch.Event) {
	if event.Type == watch.Deleted {
		delete(w.objects, keyOf(event.Object))
	} else {
		w.objects[keyOf(event.Object)] = event.Object
	}
	w.version = event.Object.(metav1.Object).GetResourceVersion()
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *watched[List]) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unwatch != nil {
		w.unwatch()
		w.unwatch = nil
	}
}
