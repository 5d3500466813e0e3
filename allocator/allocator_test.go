package allocator_test

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/bobbin/bobbin/allocator"
	"github.com/bobbin/bobbin/yarn"
)

func TestLongDiagnosticsKeepBothEnds(t *testing.T) {
	a := allocator.New(allocator.Config{})
	a.SetTargets([]allocator.Target{{Count: 1}})
	a.Apply(time.Time{}, yarn.AllocateResponse{Granted: []yarn.Container{container(1, "h1", 0)}})
	a.LaunchFailed(time.Time{}, 1, errors.New("first"+strings.Repeat("€", 1<<20)+"last"))
	ending, _ := a.WhyLost(1)
	if r := ending.Reason; len(r) > 5000 || !utf8.ValidString(r) || !strings.Contains(r, ": first€") || !strings.HasSuffix(r, "€last") {
		t.Errorf("reason of %d bytes: %.6000q", len(r), r)
	}
}

func TestTargetsAreCopied(t *testing.T) {
	a := allocator.New(allocator.Config{})
	gpus := map[string]yarn.Quantity{"yarn.io/gpu": {Amount: 1}}
	targets := []allocator.Target{{Count: 1, Size: yarn.Resource{Custom: gpus}, HostTasks: map[string]int{"h1": 1}}}
	a.SetTargets(targets)
	targets[0].HostTasks["h1"]++
	if !a.SetTargets(targets) {
		t.Error("a change to the caller's HostTasks went unnoticed")
	}
	clear(gpus)
	if !a.SetTargets(targets) {
		t.Error("a change to the caller's Size went unnoticed")
	}
}
