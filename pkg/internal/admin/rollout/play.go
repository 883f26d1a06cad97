package rollout

import (
	"rhel-upgrade/pkg/internal/admin/schedule"
)

// Play is an Ansible play. It can run hooks only for the hosts of its present batch, so it says when a node may go.
type Play interface {
	// Queue gives it the hosts that are left after staging, in the order in which it should come to them.
	Queue(hosts []string)
	Presence(host string) schedule.Presence
	// Through says that a host needs no more hooks.
	Through(host string)
}

func (r *run) tellPlayTheQueue() {
	if r.Play == nil {
		return
	}
	var candidates []schedule.Candidate
	hosts := map[string]string{}
	for _, m := range r.members {
		if !m.over {
			candidates, hosts[m.Name] = append(candidates, m.Candidate), m.host
		}
	}
	var queue []string
	for _, name := range r.policy.Sequence(candidates) {
		queue = append(queue, hosts[name])
	}
	r.Play.Queue(queue)
}

// meetPlay does not keep a node waiting that has only to be tidied, or to be seen healthy.
func (r *run) meetPlay(m *member) {
	if r.Play == nil || r.policy.Round != schedule.Rolling {
		return
	}
	if m.over || m.State.Watched() {
		r.Play.Through(m.host)
	}
	m.Presence = r.Play.Presence(m.host)
	if needsNoHook := !m.hasWork && !m.State.Finishing() && !m.State.InDoubt(); needsNoHook && m.Presence == schedule.ToCome {
		m.Presence = schedule.Present
	}
}
