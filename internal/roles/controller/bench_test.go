package controller

import (
	"fmt"
	"testing"
	"time"

	"github.com/bobbin/bobbin/am"
	"github.com/bobbin/bobbin/internal/link/handoff"
	"github.com/bobbin/bobbin/internal/process/exitcode"
	"github.com/bobbin/bobbin/jobfile"
)

// BenchmarkLargeJob starts a gang, and sees it to each kind of end. Its figure for a worker should hardly depend on their number.
func BenchmarkLargeJob(b *testing.B) {
	for _, end := range []string{"finish", "stop"} {
		for _, workers := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(end, "/workers=", workers), func(b *testing.B) {
				for b.Loop() {
					runLargeJob(b, workers, end == "stop")
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*workers), "µs/worker")
			})
		}
	}
}

// runLargeJob asks for the deadline and the counts after each step, as the ApplicationMaster does.
func runLargeJob(b *testing.B, workers int, stop bool) {
	job := jobfile.Job{Roles: []jobfile.Role{{Name: "w", Count: workers}}}
	c := New(Config{Job: job.WithDefaults()})
	step := func(events ...am.Event) {
		for _, event := range events {
			c.Step(time.Unix(1, 0), event)
			c.Deadline()
			c.Counts()
		}
	}
	step(am.TellDriver{Message: handoff.Resume{}})
	for id := range workers {
		step(am.TellDriver{Message: handoff.ExecutorStarted{Executor: id, Host: fmt.Sprintf("node%05d.rack.example.com", id)}}, Hello{id, id})
	}
	for id := range workers {
		step(Started{id})
	}
	code := 0
	if stop {
		code = exitcode.Terminated
		step(am.StopDriver{})
	}
	for id := range workers {
		if step(Exited{Executor: id, Code: code}); !stop {
			step(Kept{})
		}
		step(Disconnected{id})
	}
	if !c.finished {
		b.Fatal("the job has not ended")
	}
}
