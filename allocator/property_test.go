package allocator_test

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bobbin/bobbin/allocator"
	"github.com/bobbin/bobbin/yarn"
)

const profiles = 2

var (
	// The first host is never excluded, so that every target can be met.
	hosts = []string{"h0", "h1", "h2", "h3"}
	racks = map[string]string{"h0": "/r0", "h1": "/r0", "h2": "/r1", "h3": "/r1"}
)

// world is an ApplicationMaster's use of an allocator, with its own record of what it was told.
type world struct {
	// Both allocators get every call, and must give the same answers whatever order their maps take.
	twins [2]*allocator.Allocator
	rm    *modelRM
	now   time.Time

	targets  [profiles]int
	excluded []string
	inFlight *yarn.AllocateRequest
	heard    yarn.AllocateResponse // everything so far, to be repeated

	launched   []allocator.Executor // ids count from 1
	containers map[yarn.ContainerID]bool
	starting   map[int]bool // the launch call has not returned
	gone       map[int]bool // killed, failed to launch or ended
	ended      map[int]bool
}

func newWorld() *world {
	w := &world{
		rm:         newModelRM(racks),
		containers: map[yarn.ContainerID]bool{},
		starting:   map[int]bool{},
		gone:       map[int]bool{},
		ended:      map[int]bool{},
	}
	for i := range w.twins {
		w.twins[i] = allocator.New(allocator.Config{})
		w.twins[i].SetRacks(racks)
	}
	return w
}

func (w *world) tell(call func(*allocator.Allocator)) {
	call(w.twins[0])
	call(w.twins[1])
}

func ask[T any](t *rapid.T, w *world, call func(*allocator.Allocator) T) T {
	first, second := call(w.twins[0]), call(w.twins[1])
	if !reflect.DeepEqual(first, second) {
		t.Fatalf("the same calls gave %+v and %+v", first, second)
	}
	return first
}

func (w *world) request(t *rapid.T) yarn.AllocateRequest {
	hadNews := ask(t, w, (*allocator.Allocator).HasNews)
	request := ask(t, w, func(a *allocator.Allocator) yarn.AllocateRequest { return a.Request(w.now) })
	if !hadNews && !isEmpty(request) {
		t.Fatalf("HasNews was false before %+v", request)
	}
	if w.twins[0].HasNews() {
		t.Fatal("HasNews is true straight after Request")
	}
	for _, ask := range request.Asks {
		if ask.Count < 0 {
			t.Fatalf("negative ask %+v", ask)
		}
	}
	for _, e := range w.launched {
		if !w.gone[e.ID] && slices.Contains(request.Releases, e.Container.ID) {
			t.Fatalf("live executor %d was released", e.ID)
		}
	}
	return request
}

func (w *world) apply(t *rapid.T, response yarn.AllocateResponse) {
	w.heard.Granted = append(w.heard.Granted, response.Granted...)
	w.heard.Completed = append(w.heard.Completed, response.Completed...)
	changes := ask(t, w, func(a *allocator.Allocator) allocator.Changes { return a.Apply(w.now, response) })
	for _, ending := range changes.Ended {
		if w.ended[ending.ID] || ending.ID > len(w.launched) {
			t.Fatalf("executor %d ended twice, or before its launch", ending.ID)
		}
		w.ended[ending.ID], w.gone[ending.ID] = true, true
	}
	for _, e := range changes.Launch {
		if w.containers[e.Container.ID] || e.ID != len(w.launched)+1 {
			t.Fatalf("container or id used again, or an id skipped: %+v", e)
		}
		w.launched = append(w.launched, e)
		w.containers[e.Container.ID], w.starting[e.ID] = true, true
		if held := w.held(e.Profile); held > w.targets[e.Profile] {
			t.Fatalf("launch %d makes %d executors for a target of %d", e.ID, held, w.targets[e.Profile])
		}
	}
}

func (w *world) held(profile int) (count int) {
	for _, e := range w.launched {
		if e.Profile == profile && !w.gone[e.ID] {
			count++
		}
	}
	return count
}

func (w *world) finishLaunch(t *rapid.T, id int) {
	delete(w.starting, id)
	if running := ask(t, w, func(a *allocator.Allocator) bool { return a.Launched(id) }); running == w.gone[id] {
		t.Fatalf("Launched(%d) = %t", id, running)
	}
}

// pick draws one of items, or skips the action if there is none.
func pick[T any](t *rapid.T, items []T) T {
	if len(items) == 0 {
		t.Skip()
	}
	return rapid.SampledFrom(items).Draw(t, "pick")
}

func (w *world) driverActions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"set a target": func(t *rapid.T) {
			target := allocator.Target{
				Profile:    rapid.IntRange(0, profiles-1).Draw(t, "profile"),
				Count:      rapid.IntRange(0, 8).Draw(t, "count"),
				LocalTasks: rapid.IntRange(0, 8).Draw(t, "tasks"),
				HostTasks:  rapid.MapOf(rapid.SampledFrom(hosts), rapid.IntRange(1, 8)).Draw(t, "hosts"),
			}
			w.targets[target.Profile] = target.Count
			w.tell(func(a *allocator.Allocator) { a.SetTargets([]allocator.Target{target}) })
		},
		"exclude": func(t *rapid.T) {
			w.excluded = rapid.SliceOfDistinct(rapid.SampledFrom(hosts[1:]), rapid.ID).Draw(t, "hosts")
			w.tell(func(a *allocator.Allocator) { a.SetExcluded(w.now, w.excluded) })
		},
		"kill": func(t *rapid.T) {
			id := pick(t, w.launched).ID
			w.gone[id] = true
			w.tell(func(a *allocator.Allocator) { a.Kill(id) })
		},
		"launch succeeds": func(t *rapid.T) { w.finishLaunch(t, pick(t, slices.Sorted(maps.Keys(w.starting)))) },
		"launch fails": func(t *rapid.T) {
			id := pick(t, slices.Sorted(maps.Keys(w.starting)))
			delete(w.starting, id)
			w.gone[id] = true
			w.tell(func(a *allocator.Allocator) { a.LaunchFailed(w.now, id, errors.New("refused")) })
		},
	}
}

func (w *world) clusterActions() map[string]func(*rapid.T) {
	resync := func() {
		w.inFlight = nil
		w.tell((*allocator.Allocator).Resync)
	}
	return map[string]func(*rapid.T){
		"heartbeat and grant": func(t *rapid.T) {
			w.heartbeat(t)
			for _, host := range rapid.SliceOf(rapid.SampledFrom(hosts)).Draw(t, "hosts") {
				w.rm.grant(rapid.IntRange(0, profiles-1).Draw(t, "priority"), host)
			}
		},
		"heartbeat": w.heartbeat,
		"start a slow heartbeat": func(t *rapid.T) {
			if w.inFlight == nil {
				w.inFlight = new(w.request(t))
			}
		},
		"lose the request": func(t *rapid.T) {
			w.request(t)
			resync()
		},
		"lose the reply": func(t *rapid.T) {
			w.rm.receive(w.nextRequest(t))
			resync()
		},
		"restart the RM": func(*rapid.T) {
			w.rm.restart()
			resync()
		},
		"a container exits": func(t *rapid.T) {
			w.rm.end(pick(t, w.rm.liveIDs()), pick(t, []int{0, 1, yarn.ExitPreempted}))
		},
		"a container is lost before its grant is heard": func(t *rapid.T) {
			id := pick(t, w.rm.outbox.Granted).ID
			w.rm.outbox.Granted = slices.DeleteFunc(w.rm.outbox.Granted, func(c yarn.Container) bool { return c.ID == id })
			w.rm.end(id, yarn.ExitAborted)
		},
		"repeat a grant": func(t *rapid.T) {
			w.apply(t, yarn.AllocateResponse{Granted: []yarn.Container{pick(t, w.heard.Granted)}})
		},
		"repeat a completion": func(t *rapid.T) {
			w.rm.outbox.Completed = append(w.rm.outbox.Completed, pick(t, w.heard.Completed))
		},
	}
}

func (w *world) nextRequest(t *rapid.T) yarn.AllocateRequest {
	if request := w.inFlight; request != nil {
		w.inFlight = nil
		return *request
	}
	return w.request(t)
}

func (w *world) heartbeat(t *rapid.T) {
	w.rm.receive(w.nextRequest(t))
	w.apply(t, w.rm.reply())
}

// checkCounts holds after every step.
func (w *world) checkCounts(t *rapid.T) {
	var want allocator.Counts
	for profile, target := range w.targets {
		want.Pending += max(0, target-w.held(profile))
	}
	for _, e := range w.launched {
		_, state := w.twins[0].WhyLost(e.ID)
		switch {
		case state == allocator.LossUnknown, w.ended[e.ID] && state != allocator.LossKnown:
			t.Fatalf("WhyLost(%d) is %v", e.ID, state)
		case w.gone[e.ID]:
		case w.starting[e.ID]:
			want.Starting++
		default:
			want.Running++
		}
	}
	got := w.twins[0].Counts(w.now)
	if got.Pending != want.Pending || got.Starting != want.Starting || got.Running != want.Running || got.Failed > len(w.launched) {
		t.Fatalf("counts are %+v, want %+v", got, want)
	}
}

// checkTable holds once the heartbeats have nothing more to say.
func (w *world) checkTable(t *rapid.T) {
	for profile, target := range w.targets {
		if got, want := w.rm.rows[row{profile, yarn.AnyHost}], max(0, target-w.held(profile)); got != want {
			t.Fatalf("the RM is asked for %d of profile %d, but %d are missing", got, profile, want)
		}
	}
	for r, count := range w.rm.rows {
		rack, isHost := racks[r.location]
		if count > w.rm.rows[row{r.priority, yarn.AnyHost}] || isHost && count > w.rm.rows[row{r.priority, rack}] {
			t.Fatalf("row %v asks for more than its rack or the total: %v", r, w.rm.rows)
		}
	}
	if got := slices.Sorted(maps.Keys(w.rm.excluded)); !slices.Equal(got, slices.Sorted(slices.Values(w.excluded))) {
		t.Fatalf("the RM excludes %v, want %v", got, w.excluded)
	}
}

// checkSettled holds once the RM has granted all that it was asked for.
func (w *world) checkSettled(t *rapid.T) {
	var inUse []yarn.ContainerID
	for _, e := range w.launched {
		if w.gone[e.ID] != w.ended[e.ID] {
			t.Fatalf("the end of executor %d was never reported", e.ID)
		}
		if !w.gone[e.ID] {
			inUse = append(inUse, e.Container.ID)
		}
	}
	slices.SortFunc(inUse, yarn.ContainerID.Compare)
	if !slices.Equal(inUse, w.rm.liveIDs()) {
		t.Fatalf("executors use %v, but the RM has given out %v", inUse, w.rm.liveIDs())
	}
	counts := w.twins[0].Counts(w.now)
	if counts.Pending+counts.Starting+counts.Released != 0 || len(w.rm.rows) > 0 || w.twins[0].HasNews() {
		t.Fatalf("not settled: counts %+v, the RM's rows %v", counts, w.rm.rows)
	}
}

func TestFaultsNeverBendTheCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld()
		actions := w.driverActions()
		maps.Copy(actions, w.clusterActions())
		actions[""] = w.checkCounts
		for range 5 { // one round is too short to reach a fault on top of a fault
			t.Repeat(actions)
		}

		// The faults stop. One heartbeat may be in flight, one tells the RM
		// what that changed, and one takes in the completions of releases.
		settle := func() {
			for range 3 {
				w.heartbeat(t)
			}
			w.checkCounts(t)
			w.checkTable(t)
		}
		settle()
		for profile := range profiles {
			for range w.targets[profile] {
				w.rm.grant(profile, hosts[0])
			}
		}
		settle()
		for _, id := range slices.Sorted(maps.Keys(w.starting)) {
			w.finishLaunch(t, id)
		}
		w.checkSettled(t)
	})
}
