package activity

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/hoststate"
)

// Stopping is what became of a request to stop.
type Stopping struct {
	Nodes []string `json:"nodes"`
	// Reached are the live runs that hold some of the nodes. Missed are those that are dead.
	Reached []gate.Activity `json:"reached"`
	Missed  []gate.Activity `json:"missed"`
}

// Stop marks each Node. A run writes to a Node before it cordons or installs, so it cannot pass over a mark that is there.
func Stop(ctx context.Context, client *cluster.Client, nodes []string, by hoststate.Author) (*Stopping, error) {
	request := &nodestate.Stop{Version: nodestate.FormatVersion, At: time.Now().UTC(), By: by.String(), Reason: by.Reason}
	records, alive := make([]lease.Record, len(nodes)), make([]bool, len(nodes))
	var marks errgroup.Group
	for i, node := range nodes {
		marks.Go(func() (err error) {
			if records[i], err = client.ReadLease(ctx, lease.OfNode(node)); err == nil { // first, as a run lets go once it is told
				_, err = client.EditNode(ctx, node, func(_ *corev1.Node, edit *cluster.Edit) error {
					edit.Stop = request
					return nil
				})
			}
			if err != nil {
				return fmt.Errorf("the request has not reached node %s: %w", node, err)
			} else if records[i].Holder != "" && !lease.ThisProcess().Dead(records[i].Process) {
				alive[i], err = moves(ctx, client, lease.OfNode(node), records[i])
			}
			return err
		})
	}
	result := &Stopping{Nodes: nodes, Reached: []gate.Activity{}, Missed: []gate.Activity{}}
	err := marks.Wait()
	for i, record := range records {
		run := describe(record)
		run.Alive = &alive[i]
		if alive[i] {
			result.Reached = add(result.Reached, run, nodes[i])
		} else if record.Holder != "" {
			result.Missed = add(result.Missed, run, nodes[i])
		}
	}
	return result, err
}

// moves waits for a sign of life: a live run renews the Lease or its pulse, or removes the Lease.
func moves(ctx context.Context, store lease.Store, name string, before lease.Record) (bool, error) {
	pulse, err := store.ReadLease(ctx, lease.OfRun(before.Holder))
	if err := cmp.Or(err, store.AwaitLease(ctx, name, before.Version, lease.Duration/2)); err != nil {
		return false, err
	}
	now, err := store.ReadLease(ctx, name)
	pulseNow, pulseErr := store.ReadLease(ctx, lease.OfRun(before.Holder))
	return now != before || pulseNow != pulse && pulseNow.Holder != "", cmp.Or(err, pulseErr)
}
