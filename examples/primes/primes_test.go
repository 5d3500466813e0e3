package main

import (
	"io"
	"net"
	"testing"
)

func TestSpansAddUpToTheKnownCounts(t *testing.T) {
	for digits := 1; digits <= 6; digits++ {
		whole := split(digits)[0]
		if got := (span{0, 7}).primes() + (span{7, whole.To}).primes(); got != known[digits-1] {
			t.Errorf("%d digits: got %d, want %d", digits, got, known[digits-1])
		}
	}
}

func TestOnlyTheTokenGetsWorkAndALostSpanIsDealtAgain(t *testing.T) {
	d := newDealer("right", split(1))
	for token, wantBytes := range map[string]int{"wrong": 0, "right": 16} {
		ours, theirs := net.Pipe()
		received := make(chan int, 1)
		go func() {
			_, _ = io.WriteString(theirs, token)
			n, _ := io.ReadFull(theirs, make([]byte, 16))
			_ = theirs.Close()
			received <- n
		}()
		d.serve(ours)
		if got := <-received; got != wantBytes || len(d.todo) != 1 || len(d.counts) != 0 {
			t.Errorf("the %s token got %d bytes, and left %d spans and %d counts", token, got, len(d.todo), len(d.counts))
		}
	}
}
