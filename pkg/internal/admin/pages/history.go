package pages

import (
	"fmt"
	"io"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// History writes what has been done to each host since a time, which may be zero. The same packages are listed once.
func History(w io.Writer, origin Origin, since time.Time, results []noderesult.Result) error {
	type entry struct {
		agent.Entry
		// List is the number of its list of packages, or zero.
		List int
	}
	type host struct {
		noderesult.Result
		Entries []entry
	}
	type list struct {
		Number   int
		Changes  []hoststate.Change
		Fixes    []agent.Advisory
		NotFixed []agent.Advisory
		Reopens  []agent.Advisory
	}
	var hosts []host
	var all []list
	numbers := map[string]int{}
	for _, result := range results {
		h := host{Result: result}
		for _, e := range result.History {
			key := fmt.Sprint(e.Changes, agent.IDsOf(e.Fixes), agent.IDsOf(e.NeedsReboot), agent.IDsOf(e.Reopens))
			if numbers[key] == 0 && len(e.Changes)+len(slices.Concat(e.Fixes, e.NeedsReboot, e.Reopens)) > 0 {
				numbers[key] = len(all) + 1
				all = append(all, list{len(all) + 1, e.Changes, e.Fixes, e.NeedsReboot, e.Reopens})
			}
			h.Entries = append(h.Entries, entry{e, numbers[key]})
		}
		hosts = append(hosts, h)
	}
	return write(w, "history.html", map[string]any{"Origin": origin, "Since": since, "Hosts": hosts, "Lists": all})
}
