package pages

import (
	"slices"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/lists"
)

// sharing collects what nodes have, so that a page can show each thing once. It keeps the order in which they came.
type sharing[T comparable] struct {
	things []T
	nodes  map[T][]string
}

func (s *sharing[T]) add(node string, things ...T) {
	if s.nodes == nil {
		s.nodes = map[T][]string{}
	}
	for _, thing := range things {
		if s.nodes[thing] == nil {
			s.things = append(s.things, thing)
		}
		s.nodes[thing] = lists.Union(s.nodes[thing], node)
	}
}

// shared is one thing, and the nodes that have it.
type shared[T any] struct {
	Thing T
	Nodes nodeSet
}

// nodeSet is some of a page's nodes, and the rest of them.
type nodeSet struct{ Names, Others []string }

// ByExclusion reports whether naming the others saves reading.
func (n nodeSet) ByExclusion() bool { return len(n.Names) > 2*len(n.Others)+1 }

// among takes the names of all the nodes on the page.
func (s *sharing[T]) among(everyNode []string) (all []shared[T]) {
	for _, thing := range s.things {
		names := slices.Sorted(slices.Values(s.nodes[thing]))
		others := slices.DeleteFunc(slices.Sorted(slices.Values(everyNode)), func(name string) bool { return slices.Contains(names, name) })
		all = append(all, shared[T]{thing, nodeSet{names, others}})
	}
	return all
}

// byNodes puts together the things that the same nodes have, those of the most nodes first.
func (s *sharing[T]) byNodes(everyNode []string) (groups []shared[[]T]) {
	for _, one := range s.among(everyNode) {
		i := slices.IndexFunc(groups, func(group shared[[]T]) bool { return slices.Equal(group.Nodes.Names, one.Nodes.Names) })
		if i < 0 {
			i, groups = len(groups), append(groups, shared[[]T]{Nodes: one.Nodes})
		}
		groups[i].Thing = append(groups[i].Thing, one.Thing)
	}
	slices.SortStableFunc(groups, func(a, b shared[[]T]) int { return len(b.Nodes.Names) - len(a.Nodes.Names) })
	return groups
}

// asApproved leaves out where a package comes from, which does not make two plans differ.
func asApproved(c hoststate.Change) hoststate.Change {
	c.Repo, c.Bytes, c.Dependency = "", 0, false
	return c
}
