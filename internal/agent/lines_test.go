package agent

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLinesComeWholeHoweverTheyAreCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.StringMatching(`[ab\n]*`)).Draw(t, "pieces")
		var got, want string
		l := lines{prefix: "> ", emit: func(data []byte) {
			if got += string(data); !strings.HasSuffix(got, "\n") {
				t.Fatalf("%q ends in the middle of a line", data)
			}
		}}
		for _, piece := range pieces {
			l.write([]byte(piece))
		}
		l.flush()
		for line := range strings.Lines(strings.Join(pieces, "")) {
			want += "> " + strings.TrimSuffix(line, "\n") + "\n"
		}
		if got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestAnEndlessLineIsBrokenAndLosesNothing(t *testing.T) {
	var kept int
	l := lines{emit: func(data []byte) { kept += strings.Count(string(data), "x") }}
	for range 100 {
		if l.write([]byte(strings.Repeat("x", 30_000))); len(l.begun) > longestLine || len(l.tail) > tailBytes {
			t.Fatalf("it holds %d and %d bytes", len(l.begun), len(l.tail))
		}
	}
	if l.flush(); kept != 3_000_000 {
		t.Errorf("%d bytes came through", kept)
	}
}

func TestTheLastTenLinesAreKept(t *testing.T) {
	l := lines{emit: func([]byte) {}}
	for i := range 1000 {
		l.write(fmt.Appendln(nil, i%100))
	}
	if got := strings.Fields(string(l.last())); fmt.Sprint(got) != "[90 91 92 93 94 95 96 97 98 99]" {
		t.Errorf("got %v", got)
	}
}
