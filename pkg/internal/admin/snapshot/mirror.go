package snapshot

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"rhel-upgrade/pkg/gate"
)

const (
	// coalesce lets a burst of changes become one snapshot.
	coalesce = 20 * time.Millisecond
	// refresh is for a pod that has outlasted its last crash, which no change announces.
	refresh = 5 * time.Second
)

// mirror is a copy of the cluster that watches keep current.
type mirror struct {
	mutex   sync.Mutex
	objects store
	// changedConfigs are those to fetch again.
	changedConfigs []string
	changed        chan struct{}
}

// mirrorOnce lists and then watches, until visit is done or anything fails.
// Starting over after a failure means that visit never sees one kind current
// and another stuck in the past.
func (l *Live) mirrorOnce(ctx context.Context, visit func(*gate.Snapshot) (bool, error)) error {
	// Only the list's resource version is wanted.
	anyConfig, err := l.configMetadata.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return configs.explain("list", err)
	}
	objects, versions, err := l.listAll(ctx)
	if err != nil {
		return err
	}

	m := &mirror{objects: objects, changed: make(chan struct{}, 1)}
	var watchers sync.WaitGroup
	defer watchers.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	keep := func(s source, version string) {
		watchers.Go(func() {
			if err := m.keepCurrent(ctx, s, version); s.kind.withheld(err) {
				m.forget(s.kind)
			} else {
				stop(s.kind.explain("watch", err))
			}
		})
	}
	keep(source{kind: configs, watch: l.configMetadata.Watch}, anyConfig.ResourceVersion)
	for i, s := range l.sources {
		if versions[i] != "" {
			keep(s, versions[i])
		}
	}

	cache := configCache{}
	for ctx.Err() == nil {
		snapshot := m.take(cache)
		if err := l.addConfigs(ctx, snapshot, cache); err != nil {
			stop(err) // unless a watch's failure came first, and caused this one
			break
		}
		if done, err := visit(snapshot); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(refresh):
		case <-m.changed:
			pause(ctx, coalesce)
		}
	}
	return context.Cause(ctx)
}

// take gives a snapshot without configs, and drops from cache those that have changed.
func (m *mirror) take(cache configCache) *gate.Snapshot {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	select {
	case <-m.changed:
	default:
	}
	for _, name := range m.changedConfigs {
		delete(cache, name)
	}
	m.changedConfigs = nil
	return m.objects.snapshot(time.Now())
}

// forget drops a kind that cannot be kept current.
func (m *mirror) forget(k *kind) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	clear(m.objects[k])
}

// keepCurrent resumes a watch that the server ends, as it routinely does.
func (m *mirror) keepCurrent(ctx context.Context, s source, version string) error {
	for ctx.Err() == nil {
		opened := time.Now()
		watcher, err := s.watch(ctx, metav1.ListOptions{FieldSelector: s.selector, LabelSelector: s.labels, ResourceVersion: version, AllowWatchBookmarks: true})
		if err != nil {
			return err
		}
		version, err = m.consume(s.kind, watcher, version)
		if err != nil {
			return err
		}
		pause(ctx, retryInterval-time.Since(opened))
	}
	return ctx.Err()
}

func (m *mirror) consume(k *kind, watcher watch.Interface, version string) (lastVersion string, err error) {
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			return "", apierrors.FromObject(event.Object)
		}
		o, err := k.convert(event.Object)
		if err != nil {
			return "", err
		}
		version = o.GetResourceVersion()
		if event.Type != watch.Bookmark {
			m.record(k, o, event.Type == watch.Deleted)
		}
	}
	return version, nil
}

func (m *mirror) record(k *kind, o object, deleted bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	switch {
	case k == configs:
		m.changedConfigs = append(m.changedConfigs, o.GetName())
	case deleted:
		delete(m.objects[k], o.GetName())
	default:
		m.objects[k][o.GetName()] = o
	}
	select {
	case m.changed <- struct{}{}:
	default:
	}
}
