package undo

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

var (
	february = hoststate.ChangeRef{ID: "feb", At: time.Date(2031, 2, 1, 0, 0, 0, 0, time.UTC)}
	march    = hoststate.ChangeRef{ID: "mar", At: time.Date(2031, 3, 1, 0, 0, 0, 0, time.UTC)}
)

func keeps(change hoststate.ChangeRef, earlier ...string) *agent.Changes {
	return &agent.Changes{Last: &change, Undoable: true, Earlier: earlier}
}

func TestWhichNodesARollbackIsFor(t *testing.T) {
	type node struct {
		host   *agent.Changes
		record *nodestate.Run
	}
	for name, c := range map[string]struct {
		a, b     node
		id, want string
	}{
		"the newest":                       {node{host: keeps(february)}, node{host: keeps(march, "feb")}, "", "mar [1] rhel-upgrade rollback --change feb --node a"},
		"one that a later change covers":   {node{host: keeps(february)}, node{host: keeps(march, "feb")}, "FEB", "feb [0 1]"},
		"the newest has no way back":       {node{host: keeps(february)}, node{host: &agent.Changes{Last: &march}}, "", "mar [1]"},
		"a drained node has it":            {node{host: keeps(february)}, node{keeps(february), &nodestate.Run{Change: march}}, "", "mar [1]"},
		"a silent node has its record":     {node{host: keeps(february)}, node{nil, &nodestate.Run{Change: march, Changed: true}}, "", "mar [1]"},
		"a rollback has begun":             {node{keeps(february), &nodestate.Run{Change: february, Rollback: true, Changed: true}}, node{host: keeps(march)}, "", "mar [0 1]"},
		"with no ID":                       {node{host: keeps(hoststate.ChangeRef{})}, node{host: keeps(hoststate.ChangeRef{At: march.At})}, "", " [0 1]"},
		"with no ID, and older":            {node{host: keeps(hoststate.ChangeRef{})}, node{host: keeps(march)}, "", "mar [1] rhel-upgrade rollback --change none --node a"},
		"with no ID, by name":              {node{host: &agent.Changes{Last: &hoststate.ChangeRef{}, Undoable: true, Since: []hoststate.ChangeRef{march}}}, node{host: keeps(march)}, "none", " [0]"},
		"a silent node, and a covered one": {node{}, node{host: keeps(march, "feb")}, "FEB", "feb [1]"},
		"a silent node, and no ID":         {node{}, node{host: keeps(march, "")}, "none", " [1]"},
		"two windows with no ID":           {node{host: keeps(hoststate.ChangeRef{At: february.At})}, node{host: keeps(hoststate.ChangeRef{At: march.At})}, "", " [1] rhel-upgrade rollback --change none --node a"},
		"two windows, by name":             {node{host: keeps(hoststate.ChangeRef{At: february.At})}, node{host: keeps(hoststate.ChangeRef{At: march.At})}, "none", " [0 1]"},
		"one window with no ID":            {node{host: keeps(hoststate.ChangeRef{At: march.At.Add(-time.Hour)})}, node{host: keeps(hoststate.ChangeRef{At: march.At})}, "", " [0 1]"},
		"a silent node":                    {node{host: keeps(february)}, node{}, "", "b may have a newer change"},
		"a silent node, and a name":        {node{host: keeps(february)}, node{}, "feb", "feb [0]"},
		"one made on a host":               {node{host: keeps(february)}, node{host: keeps(hoststate.ChangeRef{ID: "hand"})}, "", "cannot be told"},
		"a mistyped one":                   {node{host: keeps(february)}, node{host: keeps(march)}, "mra", "none of these nodes has change mra"},
		"one that only rebooted":           {node{host: keeps(february)}, node{host: &agent.Changes{Last: &february, Since: []hoststate.ChangeRef{march}}}, "", "only rebooted"},
	} {
		var nodes []Node
		for i, n := range []node{c.a, c.b} {
			result := noderesult.Result{Node: "ab"[i : i+1], HostChanges: n.host}
			if n.host == nil {
				result.Problems = []*problem.Problem{problem.New("no route")}
			}
			nodes = append(nodes, Node{result, n.record})
		}
		choice, err := Choose(nodes, c.id)
		got := fmt.Sprint(choice.Change.ID, " ", choice.Concerned)
		for _, apart := range choice.Apart {
			got += " " + apart.Undo
		}
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: %s, %v; want %s", name, got, err, c.want)
		}
	}
}
