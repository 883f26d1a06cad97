package snapshot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/common/release"
)

func deadline(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func cordon(on bool) func(*corev1.Node) { return func(n *corev1.Node) { n.Spec.Unschedulable = on } }

func TestReadAgreesWithTheFileAndFetchesLittle(t *testing.T) {
	server, live := serve(t, "bz1793078-old-kubelet-cannot-start")
	sameReport(t, server.objects.snapshot(time.Time{}), must(live.Read(t.Context())))
	// Of four rendered configs one is unused; the two base configs need only metadata.
	if server.count("get machineconfigs rendered") != 3 || server.count("list machineconfigs") != 0 || server.count("get machineconfigs 00-worker partial=true") != 1 {
		t.Error(server.requests)
	}
}

func TestReadPagesAndTrims(t *testing.T) {
	server, live := serve(t, "finished")
	for i := range 1200 {
		edit(server, nodes, "rhel-0", "", func(n *corev1.Node) {
			n.Name, n.UID = fmt.Sprintf("a-%d", i), "uid"
			n.Status.Images, n.ManagedFields = make([]corev1.ContainerImage, 50), make([]metav1.ManagedFieldsEntry, 2)
			n.Status.Addresses = []corev1.NodeAddress{{Address: "192.0.2.1"}}
		})
	}
	edit(server, configs, "00-worker", "DELETED", func(*mcfgv1.MachineConfig) {})
	target := server.objects[pools]["worker"].(*mcfgv1.MachineConfigPool).Spec.Configuration.Name
	edit(server, configs, target, "", func(c *mcfgv1.MachineConfig) { c.Spec.Config.Raw = []byte(`{"secret":1}`) })

	s := must(live.Read(t.Context()))
	if len(s.Nodes) != 1206 || server.count("list nodes") != 3 || server.count("get nodes") != 0 {
		t.Errorf("%d nodes from %v", len(s.Nodes), server.requests)
	}
	if n := s.Nodes[0]; n.Status.Images != nil || n.ManagedFields != nil || n.UID == "" || n.ResourceVersion == "" || len(n.Status.Addresses) != 1 {
		t.Error(n)
	}
	if s.Config(target).Spec.Config.Raw != nil || s.Config("00-worker") != nil {
		t.Error(s.Configs)
	}
}

func TestFollowSeesEachChange(t *testing.T) {
	server, live := serve(t, "finished")
	firstNode := func(s *gate.Snapshot) *corev1.Node { return &s.Nodes[0] }
	steps := []struct {
		name  string
		do    func()
		shows func(*gate.Snapshot) bool
		lists int
	}{
		{"a node", func() { edit(server, nodes, "coreos-0", "MODIFIED", cordon(true)) },
			func(s *gate.Snapshot) bool { return firstNode(s).Spec.Unschedulable }, 1},
		{"a pool", func() {
			edit(server, pools, "worker", "MODIFIED", func(p *mcfgv1.MachineConfigPool) { p.Spec.Paused = true })
		}, func(s *gate.Snapshot) bool { return s.Pools[1].Spec.Paused }, 1},
		{"a config", func() {
			edit(server, configs, "00-worker", "MODIFIED", func(c *mcfgv1.MachineConfig) { c.Annotations[release.ControllerAnnotation] = "new" })
		}, func(s *gate.Snapshot) bool {
			return s.Config("00-worker").Annotations[release.ControllerAnnotation] == "new"
		}, 1},
		{"a deletion after the watch ended", func() {
			edit(server, nodes, "rhel-0", "BOOKMARK", cordon(false))
			edit(server, nodes, "rhel-1", "DELETED", cordon(false))
		}, func(s *gate.Snapshot) bool { return len(s.Nodes) == 5 }, 1},
		{"a change that only a new list shows", func() { edit(server, nodes, "coreos-0", "ERROR", cordon(false)) },
			func(s *gate.Snapshot) bool { return !firstNode(s).Spec.Unschedulable }, 2},
	}
	at := -1
	err := live.Follow(deadline(t, 20*time.Second), func(s *gate.Snapshot) (bool, error) {
		if at >= 0 && !steps[at].shows(s) {
			return false, nil
		}
		if at >= 0 && server.count("list nodes") != steps[at].lists || at == 2 && server.count("get machineconfigs") != 5 {
			return false, fmt.Errorf("requests: %q", server.requests)
		}
		at++
		if at < len(steps) {
			steps[at].do()
		}
		return at == len(steps), nil
	})
	if err != nil {
		t.Fatalf("%s: %v", steps[max(at, 0)].name, err)
	}
}

func TestAwaitOutlastsARestart(t *testing.T) {
	server, live := serve(t, "finished")
	edit(server, nodes, "rhel-0", "", cordon(true))
	waits, restarted := 0, make(chan struct{})
	r, err := live.Await(deadline(t, 20*time.Second), judging("worker"), func(gate.Report) {
		waits++
		if waits > 1 {
			return
		}
		go func() {
			defer close(restarted)
			server.stop()
			edit(server, nodes, "rhel-0", "", cordon(false))
			time.Sleep(3 * retryInterval)
			loaded := time.Now().Add(2 * retryInterval)
			server.refuseWith(func(string) int {
				if time.Now().Before(loaded) {
					return http.StatusForbidden
				}
				return 0
			})
			server.start()
		}()
	})
	<-restarted
	if err != nil || !r.Passed || waits != 1 {
		t.Errorf("passed %v after %d waits: %v", r.Passed, waits, err)
	}
}

func TestAwaitBelievesOnlyAFreshRead(t *testing.T) {
	server, live := serve(t, "finished")
	edit(server, nodes, "rhel-0", "", cordon(true))
	ctx, cancel := context.WithCancel(deadline(t, 20*time.Second))
	defer cancel()
	r, err := live.Await(ctx, judging(""), func(r gate.Report) {
		if r.Findings[0].Node == "rhel-1" {
			cancel()
			return
		}
		edit(server, nodes, "rhel-1", "", cordon(true))
		edit(server, nodes, "rhel-0", "MODIFIED", cordon(false))
	})
	if !errors.Is(err, context.Canceled) || r.Passed || r.Findings[0].Node != "rhel-1" {
		t.Errorf("%v, %+v", err, r)
	}
}

func TestRefusalsEndTheWaitAtOnce(t *testing.T) {
	for _, refused := range []string{"list nodes", "watch machineconfigpools", "watch machineconfigs", "get machineconfigs"} {
		server, live := serve(t, "pool-updated-but-rpms-old")
		server.refuseWith(func(request string) int {
			if request == refused {
				return http.StatusForbidden
			}
			return 0
		})
		_, err := live.Await(deadline(t, refusalGrace/2), judging(""), nil)
		if !apierrors.IsForbidden(err) || errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), refused) {
			t.Errorf("%s: %v", refused, err)
		}
	}
}

func TestErrorsOfTheCaller(t *testing.T) {
	server, live := serve(t, "finished")
	if _, err := live.Await(deadline(t, 20*time.Second), judging("nope"), nil); err == nil || !strings.Contains(err.Error(), "master, worker") {
		t.Error(err)
	}
	mine := errors.New("mine")
	if err := live.Follow(deadline(t, 20*time.Second), func(*gate.Snapshot) (bool, error) { return false, mine }); !errors.Is(err, mine) {
		t.Error(err)
	}
	server.stop()
	if _, err := live.Await(deadline(t, 2*retryInterval), judging(""), nil); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "refused") {
		t.Errorf("a timeout should say why the server was not read: %v", err)
	}
}

func judging(pool string) func(*gate.Snapshot) (gate.Report, error) {
	return func(s *gate.Snapshot) (gate.Report, error) { return gate.Assess(s, pool) }
}
