package rollout

import (
	"sync"

	"rhel-upgrade/pkg/internal/upgrade"
)

// barrier opens once every member has arrived and the last of them has called beforeOpening.
type barrier struct {
	mu            sync.Mutex
	size          int
	arrived       []upgrade.Result
	beforeOpening func([]upgrade.Result)
	open          chan struct{}
}

func newBarrier(size int, beforeOpening func([]upgrade.Result)) *barrier {
	return &barrier{size: size, beforeOpening: beforeOpening, open: make(chan struct{})}
}

// member arrives once, however often it is told to.
type member struct {
	*barrier
	once sync.Once
}

func (b *barrier) member() *member { return &member{barrier: b} }

func (m *member) arrive(result upgrade.Result) {
	m.once.Do(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.arrived = append(m.arrived, result); len(m.arrived) < m.size {
			return
		}
		if m.beforeOpening != nil {
			m.beforeOpening(m.arrived)
		}
		close(m.open)
	})
}

func (m *member) await(result upgrade.Result) {
	m.arrive(result)
	<-m.open
}
