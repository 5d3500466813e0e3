package main

import (
	"maps"
	"strings"
	"testing"
	"time"
)

func TestTableJudgesMedians(t *testing.T) {
	took := func(seconds ...int64) (samples []sample) {
		for _, s := range seconds {
			samples = append(samples, sample{wall: time.Duration(s) * time.Second, peakBytes: s << 20})
		}
		return samples
	}
	samples := map[*contender][]sample{}
	for _, r := range rows {
		samples[r.bobbin], samples[r.peer] = took(1), took(1)
	}
	maps.Copy(samples, map[*contender][]sample{
		bobbinCluster: took(90, 10, 9), stockDefaults: took(29, 31), stockTuned: took(22), bobbinShort: took(5), stockLocal: took(4),
		bobbinEcho: took(2), distributedShell: took(7), skein: took(11),
	})
	got := table(rows, samples)
	for _, want := range []string{
		"| stock defaults | 10.00 s | 30.00 s | 3.00 | 3: met |",
		"| tuned stock | 10.00 s | 22.00 s | 2.20 | 2.3: missed |",
		"| tuned stock | 10.0 MB | 22.0 MB | 2.20 | 25.0 MB: met |",
		"| DistributedShell | 2.00 s | 7.00 s | 3.50 | 3.5: met |",
		"| Skein | 2.00 s | 11.00 s | 5.50 | 6: missed |",
		"| stock local[2] | 5.00 s | 4.00 s | 0.80 |  |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the table lacks %q:\n%s", want, got)
		}
	}
}
