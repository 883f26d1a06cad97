package cluster

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// laggingServer refuses watches, and has a cache that may be behind its etcd. Each list has one pod, named for its version.
type laggingServer struct {
	cache, etcd int
	etcdReads   int
}

func (s *laggingServer) List(_ context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
	version := s.cache
	if options.ResourceVersion == "" {
		version = s.etcd
		s.etcdReads++
	} else if atLeast, _ := strconv.Atoi(options.ResourceVersion); atLeast > s.cache {
		return nil, apierrors.NewTimeoutError("Too large resource version", 1)
	}
	return &corev1.PodList{
		ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(version)},
		Items:    []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(version)}}},
	}, nil
}

func (*laggingServer) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return nil, errors.New("refused")
}

func TestAListNeitherWaitsForTheCacheNorGoesBackToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &laggingServer{cache: 9, etcd: 10}
		pods := newWatched(server, "")
		assertRead := func(version string, etcdReads int) {
			t.Helper()
			synctest.Wait() // until the watch has been refused
			objects, _, err := pods.read(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if got := objects[0].(*corev1.Pod).Name; got != version || server.etcdReads != etcdReads {
				t.Errorf("version %s after %d reads of etcd, want %s after %d", got, server.etcdReads, version, etcdReads)
			}
		}
		assertRead("9", 0)
		assertRead("9", 0)

		if err := pods.list(t.Context(), true); err != nil {
			t.Fatal(err)
		}
		assertRead("10", 2)

		server.cache, server.etcd = 11, 12
		assertRead("11", 2)
	})
}
