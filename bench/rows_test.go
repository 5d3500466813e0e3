package main

import (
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
	got := table(rows, map[*contender][]sample{
		bobbinCluster: took(90, 10, 9), stockDefaults: took(29, 31), stockTuned: took(22),
		bobbinClient: took(1), stockClient: took(1), bobbinNoWait: took(1), stockNoWait: took(1), bobbinCold: took(1),
		bobbinSQL: took(1), stockSQL: took(1), bobbinMixed: took(1), stockMixed: took(1), bobbinShort: took(5), stockLocal: took(4),
		bobbinEcho: took(2), distributedShell: took(7), skein: took(11), bobbinS3: took(1), stockS3: took(1),
	})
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
