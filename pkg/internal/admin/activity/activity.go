// Package activity tells who is running what on a cluster, and asks those runs to stop.
package activity

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/common/hoststate"
)

type about struct {
	Version int         `json:"version"`
	Command string      `json:"command"`
	By      string      `json:"by"`
	Reason  string      `json:"reason,omitempty"`
	Started time.Time   `json:"started"`
	Change  gate.Change `json:"change,omitzero"`
}

// About is what a run that starts now says of itself in its Leases.
func About(command string, by hoststate.Author) string {
	text, _ := json.Marshal(about{1, command, by.String(), by.Reason, time.Now().UTC().Truncate(time.Second), gate.Change(by.Change)})
	return string(text)
}

func describe(record lease.Record) gate.Activity {
	var run about
	_ = json.Unmarshal([]byte(record.About), &run) // a Lease that 0.1.0 left has none
	return gate.Activity{Command: cmp.Or(run.Command, "a run"), By: run.By, Process: record.Holder, Reason: run.Reason, Change: run.Change, Started: run.Started}
}

// Of lists the runs that hold some nodes or have left them unfinished. With nil for leases, only the latter are known.
func Of(nodes []gate.Node, leases map[string]cluster.NodeLease, dead func(process string) bool) (all []gate.Activity) {
	for _, node := range nodes {
		held, left := leases[node.Name], cmp.Or(node.Run, node.Soak)
		var run gate.Activity
		switch {
		case held.Holder != "":
			run = describe(held.Record)
			run.Alive = new(held.Age < lease.Duration && !dead(held.Process))
		case left != nil:
			run = gate.Activity{Command: "upgrade", By: left.By, Change: left.Change, Started: left.Started}
			if left.Rollback {
				run.Command = "rollback"
			}
			if leases != nil {
				run.Alive = new(false)
			}
		default:
			continue
		}
		all = add(all, run, node.Name)
	}
	return all
}

func add(all []gate.Activity, run gate.Activity, node string) []gate.Activity {
	i := slices.IndexFunc(all, func(other gate.Activity) bool {
		return run.Process != "" && other.Process == run.Process && *other.Alive == *run.Alive
	})
	if i < 0 {
		i, all = len(all), append(all, run)
	}
	all[i].Nodes = append(all[i].Nodes, node)
	return all
}
