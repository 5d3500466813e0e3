package am

import (
	"time"

	"github.com/bobbin/bobbin/allocator"
	"github.com/bobbin/bobbin/yarn"
)

// rollCall paces the questions to NodeManagers that follow a restart of the ResourceManager.
// That one knows only the nodes that report to it, so nobody would tell of a node that was lost
// in between. A node may also answer and be lost before it has reported, so the call is repeated.
type rollCall struct {
	// due is zero when no call is planned.
	due      time.Time
	pause    time.Duration
	underWay bool
}

// The pauses double from the first to the last. By then a node that has not found the ResourceManager has shut down.
const firstRollCall, lastRollCall = 5 * time.Second, 640 * time.Second

func (r *rollCall) plan(now time.Time, pause time.Duration) {
	r.due, r.pause = now.Add(pause), pause
	if pause > lastRollCall {
		r.due = time.Time{}
	}
}

// nextRollCall returns zero for never.
func (m *machine) nextRollCall() time.Time {
	if m.rollCall.underWay || m.executors == nil || m.ending.result != nil {
		return time.Time{}
	}
	return m.rollCall.due
}

func (m *machine) callRoll(now time.Time) {
	if !reached(now, m.nextRollCall()) {
		return
	}
	m.rollCall.plan(now, 2*m.rollCall.pause)
	var containers []yarn.Container
	for _, executor := range m.executors.allocator.Executors() {
		if m.executors.allocator.Phase(executor.ID) != allocator.Starting {
			containers = append(containers, executor.Container)
		}
	}
	if len(containers) > 0 {
		m.rollCall.underWay = true
		m.do(askNodes{containers})
	}
}

func (m *machine) onNodesAnswered(now time.Time, ev nodesAnswered) {
	m.rollCall.underWay = false
	for _, status := range ev.gone {
		m.executors.allocator.Gone(now, status)
	}
}
