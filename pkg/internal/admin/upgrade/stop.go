package upgrade

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/nodestate"
)

// NoteOldStops finds the requests that were for earlier runs. A play has begun before its run, so there their time decides.
func (s *Session) NoteOldStops(nodes []corev1.Node) {
	if s.StopsBefore != nil {
		return
	}
	s.StopsBefore = map[string]string{}
	for i := range nodes {
		request, _ := nodestate.ReadStop(&nodes[i])
		if ofThisPlay := request != nil && !s.PlayBegan.IsZero() && request.At.After(s.PlayBegan); !ofThisPlay {
			s.StopsBefore[nodes[i].Name] = nodes[i].Annotations[nodestate.StopAnnotation]
		}
	}
}

// StopOn is the refusal that rhel-upgrade stop has put on a Node for this run, or nil.
func (s *Session) StopOn(node *corev1.Node) error {
	if node == nil || s.Errand.OnlyReads() || node.Annotations[nodestate.StopAnnotation] == s.StopsBefore[node.Name] {
		return nil
	} else if request, _ := nodestate.ReadStop(node); request != nil {
		return NotStarted(strings.TrimSuffix("stopped by "+request.By+": "+request.Reason, ": "))
	}
	return nil
}
