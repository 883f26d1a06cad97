package report

import (
	"cmp"

	"rhel-upgrade/pkg/gate"
)

// causes remembers the findings so far, which come before their symptoms, with the group that each is shown in.
type causes struct {
	nodes map[string]gate.Node
	seen  map[sighting]*findingGroup
}

// sighting is a code on a node, anywhere in a pool, or with neither anywhere at all.
type sighting struct {
	code       gate.Code
	pool, node string
}

func newCauses(nodes []gate.Node) causes {
	c := causes{nodes: map[string]gate.Node{}, seen: map[sighting]*findingGroup{}}
	for _, node := range nodes {
		c.nodes[node.Name] = node
	}
	return c
}

func (c causes) note(f gate.Finding, group *findingGroup) {
	for _, where := range []sighting{{f.Code, f.Pool, f.Node}, {f.Code, f.Pool, ""}, {f.Code, "", ""}} {
		c.seen[where] = cmp.Or(c.seen[where], group)
	}
}

func (c causes) find(pool, node string, codes ...gate.Code) *findingGroup {
	for _, code := range codes {
		if group := c.seen[sighting{code, pool, node}]; group != nil {
			return group
		}
	}
	return nil
}

// explaining is the group that a finding follows from, or nil if it has something of its own to say.
func (c causes) explaining(f gate.Finding) *findingGroup {
	onNode := func(codes ...gate.Code) *findingGroup { return c.find(f.Pool, f.Node, codes...) }
	inPool := func(codes ...gate.Code) *findingGroup { return c.find(f.Pool, "", codes...) }
	// An old kubelet outlasts its cause, unless one command mends both.
	mendedAlike := func(group *findingGroup) *findingGroup {
		if group == nil || group.findingCause != causeOf(f) {
			return nil
		}
		return group
	}
	switch f.Code {
	case gate.KubeletBehind, gate.RuntimeBehind:
		return cmp.Or(
			mendedAlike(onNode(gate.KubeletSkewUnsupported, gate.KubeletBehind, gate.NodeNotReady)),
			mendedAlike(inPool(gate.RenderedConfigStale, gate.PoolPaused)),
		)
	case gate.NodeConfigBehind:
		return cmp.Or(
			inPool(gate.NodeConfigDrift, gate.NodeDegraded, gate.PoolDegraded, gate.PoolPaused),
			onNode(gate.NodeNotReady, gate.NodeDaemonFailing),
			mendedAlike(onNode(gate.KubeletBehind)),
		)
	case gate.NodeCordoned:
		node := c.nodes[f.Node]
		if node.Run == nil && node.ConfigState != gate.ConfigCurrent && node.ConfigState != gate.ConfigPending { // the cordon is the MCO's
			return onNode(gate.NodeConfigDrift, gate.NodeDegraded, gate.NodeNotReady, gate.NodeConfigBehind)
		}
		return mendedAlike(onNode(gate.NodeNotReady))
	case gate.ControllerVersionMismatch:
		return inPool(gate.NodeConfigBehind)
	case gate.OperatorReportedEarly:
		return c.find("", "", gate.RenderedConfigStale, gate.NodeConfigBehind)
	}
	return nil
}
