package allocator

import (
	"maps"
	"testing"
	"time"
)

func TestEachProfileAsksWithItsOwnLabel(t *testing.T) {
	a := New(Config{NodeLabel: "usual", ProfileLabels: map[int]string{1: "gpu"}})
	a.SetTargets([]Target{{Profile: 0, Count: 1}, {Profile: 1, Count: 1}})
	labels := map[int]string{}
	for _, ask := range a.Request(time.Time{}).Asks {
		labels[ask.Priority] = ask.NodeLabel
	}
	if want := map[int]string{0: "usual", 1: "gpu"}; !maps.Equal(labels, want) {
		t.Errorf("got %v, want %v", labels, want)
	}
}
