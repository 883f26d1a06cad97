package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"rhel-upgrade/test/lab/internal/controller"
	"rhel-upgrade/test/lab/internal/guest/daemon"
	"rhel-upgrade/test/lab/internal/node"
	"rhel-upgrade/test/lab/internal/rpms"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// victim is the node that a scenario harms.
const victim = "rhel-0"

// counts are the worker pool's.
type counts struct{ ready, unavailable, degraded int32 }

// playScenario brings a healthy cluster into the scenario's state by doing what causes that state.
func (s *supervisor) playScenario(ctx context.Context) error {
	workers := int32(s.Shape.Nodes) + 1
	switch s.Shape.Scenario {
	case site.Paused:
		return s.awaitPools(ctx, counts{})
	case site.Drift:
		if err := s.overwriteStorageConf(); err != nil {
			return err
		}
		return run.Steps(
			func() error {
				return s.awaitNode(ctx, victim, "Degraded", func(object *corev1.Node) bool {
					return strings.HasPrefix(object.Annotations[daemon.Reason], "unexpected on-disk state")
				})
			},
			func() error { return s.awaitPools(ctx, counts{ready: workers - 1, unavailable: 1, degraded: 1}) },
		)
	case site.Stuck:
		return run.Steps(
			func() error { return s.patchPool(ctx, "worker", map[string]any{"paused": false, "maxUnavailable": 1}) },
			func() error { return s.awaitDeadKubelet(ctx) },
			func() error { return s.markNotReady(ctx) },
			func() error {
				if s.Shape.Nodes == 1 {
					return nil // its pod has nowhere to go
				}
				return s.awaitWorkload(ctx)
			},
			func() error { return s.awaitPools(ctx, counts{unavailable: 1}) },
			func() error {
				return s.patchPool(ctx, "worker", map[string]any{"maxUnavailable": s.Shape.MaxUnavailable})
			},
		)
	}
	return s.awaitPools(ctx, counts{ready: workers})
}

func (s *supervisor) awaitPools(ctx context.Context, want counts) error {
	return run.Until(ctx, func() error {
		pools, err := s.controller.ListPools(ctx)
		for _, pool := range pools {
			status := pool.Status
			got := counts{status.ReadyMachineCount, status.UnavailableMachineCount, status.DegradedMachineCount}
			settled := (pool.Name == "worker" && got == want) || (pool.Name == "master" && got == counts{ready: 1})
			if !settled || status.ObservedGeneration != pool.Generation {
				return fmt.Errorf("pool %s has not settled: %+v", pool.Name, got)
			}
		}
		return err
	})
}

func (s *supervisor) patchPool(ctx context.Context, name string, spec map[string]any) error {
	patch, err := json.Marshal(map[string]any{"spec": spec})
	if err == nil {
		_, err = s.cluster.Dynamic.Resource(controller.Pools).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

func (s *supervisor) onNode(name string, argv ...string) (string, error) {
	argv, err := node.Nsenter(s.Dir, name, argv)
	if err != nil {
		return "", err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = node.RootEnv()
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("on %s: %w: %s", name, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// overwriteStorageConf takes containers-common back a release and forward again.
func (s *supervisor) overwriteStorageConf() error {
	const path = "/var/tmp/containers-common.rpm"
	defer os.Remove(s.machines[victim].Root() + path)
	for _, repo := range []string{site.Repo417, site.Repo418} {
		if err := run.Program("cp", append(rpms.Files(s.Cache.Repos, repo, "containers-common-*"), s.machines[victim].Root()+path)...); err != nil {
			return err
		}
		if _, err := s.onNode(victim, "rpm", "--upgrade", "--oldpackage", "--nodeps", path); err != nil {
			return err
		}
	}
	return nil
}

// awaitDeadKubelet waits until the daemon has rebooted the victim, its kubelet has failed, and SSH is back.
func (s *supervisor) awaitDeadKubelet(ctx context.Context) error {
	return run.Until(ctx, func() error {
		boots, err := os.ReadFile(s.Dir.BootsFile(victim))
		if strings.Count(string(boots), "\n") < 2 {
			return errors.Join(errors.New(victim+" has not rebooted"), err)
		}
		if result, err := s.onNode(victim, "systemctl", "show", "--value", "--property=Result", "kubelet.service"); result != "exit-code" {
			return errors.Join(errors.New("the kubelet of "+victim+" has not failed"), err)
		}
		_, err = s.onNode(victim, "systemctl", "is-active", "ssh.service")
		return err
	})
}

// markNotReady writes what the node controller would once the dead kubelet's grace period was over.
func (s *supervisor) markNotReady(ctx context.Context) error {
	nodes := s.cluster.Kube.CoreV1().Nodes()
	return run.Until(ctx, func() error {
		object, err := nodes.Get(ctx, victim, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for i := range object.Status.Conditions {
			condition := &object.Status.Conditions[i]
			condition.Status, condition.LastTransitionTime = corev1.ConditionUnknown, metav1.Now()
			condition.Reason, condition.Message = "NodeStatusUnknown", "Kubelet stopped posting node status."
		}
		_, err = nodes.UpdateStatus(ctx, object, metav1.UpdateOptions{})
		return err
	})
}
