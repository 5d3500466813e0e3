package allocator

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Counts returns the present numbers.
func (a *Allocator) Counts(now time.Time) Counts {
	counts := Counts{Failed: a.health.failures.count(now), Released: len(a.released.unconfirmed)}
	for _, p := range a.profiles {
		counts.Wanted += p.Count
		counts.Pending += p.missing()
		counts.Starting += p.starting
		counts.Running += p.running
		counts.LocalTasks += p.LocalTasks
	}
	return counts
}

// Shortfalls lists the profiles that have too few executors, by rising id. The caller must not modify the sizes.
func (a *Allocator) Shortfalls() (shortfalls []Shortfall) {
	for _, p := range a.profiles {
		if missing := p.missing(); missing > 0 {
			shortfalls = append(shortfalls, Shortfall{Profile: p.Profile, Size: p.Size, Count: missing})
		}
	}
	return shortfalls
}

// Phase returns an executor's phase. One that never existed counts as Ended.
func (a *Allocator) Phase(executor int) Phase {
	if e := a.executors[executor]; e != nil {
		return e.phase
	}
	return Ended
}

// Executors lists those that have not ended, by rising id.
func (a *Allocator) Executors() []Executor {
	executors := make([]Executor, 0, len(a.executors))
	for _, e := range a.executors {
		executors = append(executors, e.Executor)
	}
	slices.SortFunc(executors, func(a, b Executor) int { return cmp.Compare(a.ID, b.ID) })
	return executors
}

// Endings lists the latest 4,096 endings, oldest first.
func (a *Allocator) Endings() []Ending {
	endings := make([]Ending, len(a.endings.order))
	for i, id := range a.endings.order {
		endings[i] = a.endings.values[id]
	}
	return endings
}

// Decommissioning lists the hosts that YARN is draining, by name.
func (a *Allocator) Decommissioning() []string { return slices.Sorted(maps.Keys(a.draining)) }
