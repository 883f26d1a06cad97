package pages

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/lists"
)

// poolShare is the nodes of a pool that reboot. AtOnce is zero if the plan does not say.
type poolShare struct {
	Name   string
	Nodes  []approval.Node
	AtOnce int
}

func poolsOf(plan *approval.Plan) (pools []poolShare) {
	nodes := map[string][]approval.Node{}
	for _, node := range plan.Nodes {
		if node.Reboots() {
			nodes[node.Pool] = append(nodes[node.Pool], node)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		pools = append(pools, poolShare{name, nodes[name], min(plan.MaxUnavailable[name], len(nodes[name]))})
	}
	return pools
}

// estimate is how long the reboots of a plan take, by the past times of so many of its hosts.
type estimate struct {
	Length time.Duration
	Hosts  int
}

// estimateOf is nil if no host has a history. One that has none counts as the median of the others.
func estimateOf(plan *approval.Plan, pools []poolShare) *estimate {
	var known []float64
	for _, node := range plan.Nodes {
		if node.Reboots() && node.UsualSeconds > 0 {
			known = append(known, node.UsualSeconds)
		}
	}
	if known == nil {
		return nil
	}
	soak, _ := time.ParseDuration(setting(plan, "soak"))
	canaries, _ := strconv.Atoi(setting(plan, "canary"))
	if soak > 0 {
		canaries = max(canaries, 1)
	}
	var first, rest time.Duration // the pools go side by side
	for _, pool := range pools {
		split := min(max(canaries, 0), len(pool.Nodes))
		first = max(first, timeFor(pool.Nodes[:split], pool.AtOnce, lists.Median(known)))
		rest = max(rest, timeFor(pool.Nodes[split:], pool.AtOnce, lists.Median(known)))
	}
	return &estimate{first + soak + rest, len(known)}
}

func setting(plan *approval.Plan, option string) string { return cmp.Or(plan.Options[option]...) }

// timeFor starts each node as soon as a place is free.
func timeFor(nodes []approval.Node, atOnce int, usual float64) time.Duration {
	places := make([]float64, max(1, min(atOnce, len(nodes))))
	for _, node := range nodes {
		places[slices.Index(places, slices.Min(places))] += cmp.Or(node.UsualSeconds, usual)
	}
	return time.Duration(slices.Max(places)) * time.Second
}

// String rounds up to minutes.
func (e *estimate) String() string {
	minutes := int(math.Ceil(e.Length.Minutes()))
	if minutes < 60 {
		return layout.CountOf(minutes, "minute")
	}
	return fmt.Sprintf("%d h %d min", minutes/60, minutes%60)
}
