package controller

import (
	"slices"
	"sort"
	"time"

	"github.com/bobbin/bobbin/am"
)

// deadlines holds those of the workers, earliest first. One that no longer applies stays until it is the first.
type deadlines []deadline

type deadline struct {
	at     time.Time
	worker *worker
}

// set replaces a worker's deadline.
func (d *deadlines) set(w *worker, at time.Time) {
	d.cancel(w)
	w.deadline = at
	i := sort.Search(len(*d), func(i int) bool { return (*d)[i].at.After(at) })
	*d = slices.Insert(*d, i, deadline{at, w})
}

func (d *deadlines) cancel(w *worker) {
	w.deadline = time.Time{}
	for len(*d) > 0 && !(*d)[0].at.Equal((*d)[0].worker.deadline) {
		*d = (*d)[1:]
	}
}

// next returns the earliest, or zero for none.
func (d *deadlines) next() time.Time {
	if len(*d) == 0 {
		return time.Time{}
	}
	return (*d)[0].at
}

// takeReached cancels the deadlines that have come, and returns their workers by rising id.
func (d *deadlines) takeReached(now time.Time) (workers []*worker) {
	for am.Reached(now, d.next()) {
		workers = append(workers, (*d)[0].worker)
		d.cancel((*d)[0].worker)
	}
	slices.SortFunc(workers, byExecutor)
	return workers
}
