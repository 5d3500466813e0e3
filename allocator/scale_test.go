package allocator_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/bobbin/bobbin/allocator"
	"github.com/bobbin/bobbin/yarn"
)

// fillCluster brings up executors on a tenth as many nodes, every one of them
// preferred. In each heartbeat a fifth of the nodes grant one container each,
// as with a heartbeat of 200 ms against the nodes' 1 s, and the hints change.
func fillCluster(tb testing.TB, executors int) *allocator.Allocator {
	nodes := make([]string, executors/10)
	racks, hostTasks := map[string]string{}, map[string]int{}
	for i := range nodes {
		nodes[i] = fmt.Sprintf("node%d", i)
		racks[nodes[i]] = fmt.Sprintf("/rack%d", i/20)
		hostTasks[nodes[i]] = 100 + i%50
	}
	a, rm := allocator.New(allocator.Config{}), newModelRM(racks)
	a.SetRacks(racks)
	var now time.Time
	for beat, running := 0, 0; running < executors; beat++ {
		if beat > 100 {
			tb.Fatalf("only %d of %d executors are running", running, executors)
		}
		a.SetTargets([]allocator.Target{{Count: executors, TasksPerExecutor: 4, LocalTasks: 4*executors - beat, HostTasks: hostTasks}})
		rm.receive(a.Request(now))
		for i := beat % 5; i < len(nodes); i += 5 {
			rm.grant(0, nodes[i])
		}
		for _, e := range a.Apply(now, rm.reply()).Launch {
			a.Launched(e.ID)
			running++
		}
	}
	return a
}

func BenchmarkFillCluster(b *testing.B) {
	for _, executors := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(executors), func(b *testing.B) {
			b.ReportAllocs()
			var a *allocator.Allocator
			for b.Loop() {
				a = fillCluster(b, executors)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*executors), "ns/executor")
			with := liveBytes()
			runtime.KeepAlive(a)
			b.ReportMetric((with-liveBytes())/float64(executors), "held-B/executor")
		})
	}
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func TestMemoryGrowsLinearly(t *testing.T) {
	allocated := func(executors int) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		fillCluster(t, executors)
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if growth := allocated(10_000) / allocated(1000); growth > 20 {
		t.Errorf("10 times the executors and nodes allocate %.0f times the bytes", growth)
	}
}

func TestOldEndingsAreForgotten(t *testing.T) {
	const executors = 10_000
	a := fillCluster(t, executors)
	var response yarn.AllocateResponse
	for n := 1; n <= executors; n++ {
		response.Completed = append(response.Completed, yarn.ContainerStatus{ID: containerID(n)})
	}
	ended := a.Apply(time.Time{}, response).Ended
	if len(ended) != executors {
		t.Fatalf("%d endings, want %d", len(ended), executors)
	}
	_, oldest := a.WhyLost(ended[0].ID)
	_, newest := a.WhyLost(ended[executors-1].ID)
	if oldest != allocator.LossUnknown || newest != allocator.LossKnown {
		t.Errorf("the oldest is %v and the newest %v; want unknown and known", oldest, newest)
	}
}
