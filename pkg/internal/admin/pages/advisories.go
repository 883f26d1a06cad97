package pages

import (
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
)

// advisories collects the nodes that have each, for the same reason.
type advisories struct {
	byKey map[advisoryKey]agent.Advisory
	nodes sharing[advisoryKey]
}

type advisoryKey struct{ id, reason string }

func (all *advisories) add(node string, list []agent.Advisory) {
	if all.byKey == nil {
		all.byKey = map[advisoryKey]agent.Advisory{}
	}
	for _, a := range list {
		key := advisoryKey{a.ID, a.Reason}
		all.byKey[key] = a
		all.nodes.add(node, key)
	}
}

// among has the worst first.
func (all *advisories) among(everyNode []string) (rows []shared[agent.Advisory]) {
	for _, key := range all.nodes.among(everyNode) {
		rows = append(rows, shared[agent.Advisory]{all.byKey[key.Thing], key.Nodes})
	}
	slices.SortStableFunc(rows, func(a, b shared[agent.Advisory]) int { return agent.WorstFirst(a.Thing, b.Thing) })
	return rows
}

// cveList has each CVE once, under the worst rating that an advisory gives it.
type cveList struct {
	All     []string
	Ratings []cvesOfRating
}

type cvesOfRating struct {
	Rating string
	CVEs   []string
}

func cvesIn(rows []shared[agent.Advisory], except []string) (list cveList) {
	for _, row := range rows {
		for _, cve := range row.Thing.CVEs {
			if slices.Contains(list.All, cve) || slices.Contains(except, cve) {
				continue
			}
			if len(list.Ratings) == 0 || list.Ratings[len(list.Ratings)-1].Rating != row.Thing.Rating() {
				list.Ratings = append(list.Ratings, cvesOfRating{Rating: row.Thing.Rating()})
			}
			last := &list.Ratings[len(list.Ratings)-1]
			list.All, last.CVEs = append(list.All, cve), append(last.CVEs, cve)
		}
	}
	return list
}
