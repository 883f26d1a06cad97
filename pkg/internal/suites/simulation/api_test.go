package simulation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/common/problem"
)

const nodesInAPage = 500

var (
	errDead   = errors.New("the process is dead")
	errCutOff = errors.New("connection refused")
)

// request is one call to the API server, repeated through an outage as cluster.Client does it.
func (c *client) request(ctx context.Context, about string, serve func() error) error {
	for start := time.Now(); ; {
		var err error
		if err := sleep(ctx, c.w.jitter(c.name+about, 20*time.Millisecond)); err != nil {
			return err
		}
		c.w.do(func() {
			c.w.requests++
			if err = cmp.Or(c.reachable(), c.authenticate()); err != nil {
				return
			} else if err = serve(); err == nil {
				err = c.reachable() // the answer can be lost too
			}
		})
		if !errors.Is(err, errCutOff) || time.Since(start) > 3*time.Minute {
			return err
		} else if err := sleep(ctx, 3*time.Second); err != nil {
			return err
		}
	}
}

func (c *client) reachable() error {
	switch {
	case c.dead:
		return errDead
	case time.Now().Before(c.apiBack):
		return errCutOff
	}
	return nil
}

func (c *client) showSoon() {
	if c.showing || c.ended {
		return
	}
	c.showing = true
	c.w.after(max(time.Until(c.watchBack), 0)+cluster.Pace(len(c.w.machines))+c.w.jitter(c.name, 100*time.Millisecond), func() {
		c.showing = false
		if time.Now().Before(c.watchBack) {
			c.showSoon()
		} else {
			c.view.Show(c.w.read(), nil)
		}
	})
}

func (c *client) Snapshot(ctx context.Context) (snapshot *gate.Snapshot, err error) {
	err = c.request(ctx, "", func() error {
		snapshot = c.w.read()
		c.w.requests += len(snapshot.Nodes) / nodesInAPage
		c.deed(c.w.machines[0])
		return nil
	})
	return snapshot, err
}

func (c *client) Node(ctx context.Context, name string) (node *corev1.Node, err error) {
	err = c.request(ctx, name, func() error {
		m := c.w.machine(name)
		node = m.node
		if m.deleted {
			return apierrors.NewNotFound(corev1.Resource("nodes"), name)
		}
		return nil
	})
	return node, err
}

func (c *client) EditNode(ctx context.Context, name string, change func(*corev1.Node, *cluster.Edit) error) (*corev1.Node, error) {
	for {
		node, err := c.Node(ctx, name)
		if err != nil {
			return nil, err
		}
		edit, err := cluster.EditOf(node)
		if err != nil {
			return nil, err
		} else if err := change(node, edit); err != nil {
			return nil, err
		}
		ours, same := map[string]string{}, edit.Cordoned == node.Spec.Unschedulable
		for key, value := range edit.Annotations() {
			if text, _ := json.Marshal(value); string(text) != "null" {
				ours[key] = string(text)
			}
			same = same && ours[key] == node.Annotations[key]
		}
		if same {
			return node, nil
		}
		var written *corev1.Node
		err = c.request(ctx, name, func() error {
			written = nil
			if m := c.w.machine(name); m.node.ResourceVersion == node.ResourceVersion && !m.deleted {
				c.patch(m, edit.Cordoned, ours)
				written = m.node
				c.deed(m)
			}
			return nil
		})
		if written != nil || err != nil {
			return written, err
		}
	}
}

func (c *client) patch(m *machine, cordoned bool, ours map[string]string) {
	c.w.log("%s: %s writes %v", m.name, c.name, ours)
	c.checkPacing(m, ours["rhel-upgrade/run"])
	c.checkNeighbours(m, cordoned, ours["rhel-upgrade/run"])
	c.checkEdit(m, cordoned, ours["rhel-upgrade/run"] != "")
	m.setCordon(cordoned, c.name)
	m.update(func(node *corev1.Node) {
		maps.DeleteFunc(node.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, "rhel-upgrade/") })
		maps.Copy(node.Annotations, ours)
	})
}

func (c *client) Evictable(ctx context.Context, name string) (pods []corev1.Pod, err error) {
	err = c.request(ctx, name, func() error {
		m := c.w.machine(name)
		pods = make([]corev1.Pod, m.bound)
		for i := range m.evicted {
			pods[i].DeletionTimestamp = &m.node.CreationTimestamp
		}
		return nil
	})
	return pods, err
}

func (c *client) Drain(ctx context.Context, name string, _ *cluster.Returning, check cluster.DrainCheck, _ func(string)) error {
	for {
		var left, refused int
		err := c.request(ctx, name, func() error {
			m := c.w.machine(name)
			if m.evicted < m.bound && !time.Now().Before(c.w.pdbBlocks) {
				c.w.log("%s: %s evicts a pod", name, c.name)
				c.checkEviction(m)
				c.noteEviction(m)
				m.evicted++
				c.w.settleSoon()
				c.deed(m)
			}
			left, refused = m.bound, m.bound-m.evicted
			return nil
		})
		over := left == 0
		if err == nil && !over {
			if err = sleep(ctx, 4*time.Second); err == nil {
				over, err = check(refused == 0)
			}
		}
		if err == nil && over {
			return nil
		}
		if errors.Is(err, context.DeadlineExceeded) {
			return problem.New("the drain ran out of time")
		} else if err != nil {
			return err
		}
	}
}

func (c *client) Event(_, _, _, _ string) {}

func (c *client) User(context.Context) (string, error) { return c.name, nil }

func (c *client) Pulls(context.Context) (*cluster.Pulls, error) { return &cluster.Pulls{}, nil }

func (c *client) MachineConfig(_ context.Context, name string) ([]byte, error) {
	return []byte(name), nil
}

// Pods has one DaemonSet's, whose status lags behind the Node's.
func (c *client) Pods(_ context.Context, name string) ([]corev1.Pod, error) {
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: "agent-" + name}}
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: "agent", Controller: new(true)}}
	c.w.do(func() {
		m := c.w.machine(name)
		ready := m.ready() && !m.podFails
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{ContainerID: fmt.Sprint("cri-o://", m.podBoot), RestartCount: m.podRestarts}}
		if ready {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		}
		if c.w.leases["node-"+name].Holder == c.name {
			m.listedReady = ready
		}
	})
	return []corev1.Pod{pod}, nil
}

func (c *client) ListAgain(context.Context, string, cluster.Returning) error { return nil }

func (c *client) ForgetPods(string) {}

func (c *client) ReadLease(ctx context.Context, name string) (record lease.Record, err error) {
	err = c.request(ctx, name, func() error {
		record = c.w.leases[name]
		return nil
	})
	return record, err
}

func (c *client) WriteLease(ctx context.Context, name string, record lease.Record) error {
	return c.request(ctx, name, func() error {
		before := c.w.leases[name]
		if before.Version != record.Version {
			return lease.ErrConflict
		} else if before.Holder != record.Holder {
			c.w.log("%s takes the Lease %s from %q", c.name, name, before.Holder)
		}
		record.Version = c.w.nextVersion()
		c.w.leases[name] = record
		return nil
	})
}

func (c *client) RemoveLease(ctx context.Context, name, version string) error {
	return c.request(ctx, name, func() error {
		if c.w.leases[name].Version == version {
			delete(c.w.leases, name)
		}
		return nil
	})
}

func (c *client) AwaitLease(ctx context.Context, name, _ string, limit time.Duration) error {
	if strings.HasPrefix(name, "pool-") {
		limit = min(limit, 200*time.Millisecond)
	}
	return sleep(ctx, limit)
}
