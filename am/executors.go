package am

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bobbin/bobbin/allocator"
	"github.com/bobbin/bobbin/internal/handoff"
	"github.com/bobbin/bobbin/yarn"
)

// executors is the part of the machine that stands between the driver's requests and the allocator.
type executors struct {
	Executors
	allocator *allocator.Allocator
	profiles  map[int]Profile
	// wanted holds the size of each profile whose total is above zero.
	wanted      map[int]yarn.Resource
	maxSize     yarn.Resource // zero until the ResourceManager has told
	credentials []byte
	// askedAbout holds the executors whose WhyLost is not yet answered.
	askedAbout map[int]bool
	// advice goes with the latest failure, should that be one too many.
	advice string
	gauges handoff.Gauges // as last sent
}

func newExecutors(plan Plan, ready handoff.Ready) *executors {
	config := plan.Allocator
	config.LastExecutor = ready.LastExecutor
	e := &executors{
		Executors:   plan.Executors,
		allocator:   allocator.New(config),
		profiles:    map[int]Profile{},
		wanted:      map[int]yarn.Resource{},
		credentials: ready.Credentials,
		askedAbout:  map[int]bool{},
	}
	e.want([]handoff.Profile{{ID: 0, Count: plan.InitialCount}})
	return e
}

func (e *executors) want(profiles []handoff.Profile) (changed bool) {
	if len(profiles) == 0 {
		clear(e.wanted)
	}
	targets := make([]allocator.Target, len(profiles))
	for i, p := range profiles {
		profile := Profile{ID: p.ID, Resources: p.Resources}
		e.profiles[p.ID] = profile
		targets[i] = allocator.Target{
			Profile: p.ID, Size: e.Size(profile), Count: p.Count,
			TasksPerExecutor: p.TasksPerExecutor, LocalTasks: p.LocalTasks, HostTasks: p.HostTasks,
		}
		if p.Count > 0 {
			e.wanted[p.ID] = targets[i].Size
		} else {
			delete(e.wanted, p.ID)
		}
	}
	return e.allocator.SetTargets(targets)
}

// awaiting reports whether the next heartbeat may bring something that the driver waits for.
func (e *executors) awaiting(now time.Time) bool {
	return len(e.askedAbout) > 0 || e.allocator.Counts(now).Pending > 0
}

func (e *executors) describe(ending allocator.Ending) handoff.ExecutorEnded {
	return handoff.ExecutorEnded{
		Executor: ending.ID, ExitStatus: ending.ExitStatus, CausedByApp: ending.CausedByApp, Requested: ending.Requested,
		Reason: joinLines(ending.Reason, e.Advise(ending.ExitStatus)),
	}
}

func (m *machine) onRequest(now time.Time, said driverSaid) {
	e := m.executors
	switch request := said.message.(type) {
	case handoff.Want:
		if m.ending.result != nil {
			return
		}
		e.allocator.SetRacks(said.racks)
		e.allocator.SetExcluded(now, request.ExcludedHosts)
		if e.want(request.Profiles) {
			m.heartbeat.lastProgress = now
		}
	case handoff.Kill:
		for _, executor := range request.Executors {
			e.allocator.Kill(executor)
		}
	case handoff.WhyLost:
		m.onWhyLost(now, request.Executor)
	case handoff.Credentials:
		e.credentials = request.Data
	case handoff.Stopping:
		e.allocator.Stop()
	}
}

func (m *machine) onWhyLost(now time.Time, executor int) {
	switch ending, state := m.executors.allocator.WhyLost(executor); state {
	case allocator.LossKnown:
		m.do(tellDriver{handoff.LossReason{ExecutorEnded: m.executors.describe(ending), Known: true}})
	case allocator.LossUnknown:
		m.do(tellDriver{handoff.LossReason{ExecutorEnded: handoff.ExecutorEnded{Executor: executor}}})
	case allocator.LossPending:
		m.executors.askedAbout[executor] = true
		m.heartbeat.lastProgress, m.heartbeat.due = now, now
	}
}

func (m *machine) applyResponse(now time.Time, ev allocated) {
	e := m.executors
	e.allocator.SetRacks(ev.racks)
	changes := e.allocator.Apply(now, ev.response)
	if m.plan.ReportDecommissioning {
		for _, host := range changes.Decommissioning {
			m.do(tellDriver{handoff.Decommissioning{Host: host}})
		}
	}
	for _, executor := range changes.Launch {
		m.do(launch{e.Executors, e.profiles[executor.Profile], executor, e.credentials})
	}
	for _, ending := range changes.Ended {
		ended := e.describe(ending)
		if e.askedAbout[ending.ID] {
			delete(e.askedAbout, ending.ID)
			m.do(tellDriver{handoff.LossReason{ExecutorEnded: ended, Known: true}})
		}
		if ending.CausedByApp {
			e.advice = e.Advise(ending.ExitStatus)
		}
		m.do(tellDriver{ended})
	}
}

func (m *machine) onLaunched(now time.Time, ev launched) {
	switch executor := ev.executor; {
	case ev.err != nil:
		m.executors.allocator.LaunchFailed(now, executor.ID, ev.err)
		m.executors.advice = ""
	case m.executors.allocator.Launched(executor.ID):
		m.do(tellDriver{handoff.ExecutorStarted{
			Executor: executor.ID, Profile: executor.Profile,
			Host: executor.Container.Node.Host, Container: executor.Container.ID.String(),
		}})
	}
}

func (m *machine) sendGauges(now time.Time) {
	counts := m.executors.allocator.Counts(now)
	gauges := handoff.Gauges{
		Running: counts.Running, Pending: counts.Pending, Failed: counts.Failed,
		Released: counts.Released, LocalTasks: counts.LocalTasks,
	}
	if gauges != m.executors.gauges {
		m.executors.gauges = gauges
		m.do(tellDriver{gauges})
	}
}

// checkExecutors ends the job when it cannot get the executors that it wants.
func (m *machine) checkExecutors(now time.Time) {
	e := m.executors
	if e == nil || m.ending.result != nil {
		return
	}
	if err := e.allocator.Failure(now); err != nil {
		m.fail(now, failure(exitExecutorFailures, "%s", joinLines(err.Error(), e.advice)))
		return
	}
	// One oversized ask would fail every heartbeat, so it is never sent.
	for _, id := range slices.Sorted(maps.Keys(e.wanted)) {
		if size := e.wanted[id]; e.maxSize.MemoryMB > 0 && (size.MemoryMB > e.maxSize.MemoryMB || size.VCores > e.maxSize.VCores) {
			result := failure(exitInternal,
				"Executors of profile %d need %d MB and %d cores, but this queue's largest container has %d MB and %d cores. Ask for smaller ones.",
				id, size.MemoryMB, size.VCores, e.maxSize.MemoryMB, e.maxSize.VCores)
			result.permanent = true
			e.want(nil)
			m.fail(now, result)
			return
		}
	}
}

func joinLines(first, second string) string {
	return strings.Trim(strings.TrimRight(first, "\n")+"\n"+second, "\n")
}
