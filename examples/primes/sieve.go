package main

import "math"

// A span holds the numbers from From up to, but not including, To.
type span struct{ From, To int64 }

const spanLength = 10_000_000

// split cuts the numbers of up to this many digits into spans.
func split(digits int) []span {
	var spans []span
	limit := int64(math.Pow10(digits))
	for from := int64(0); from < limit; from += spanLength {
		spans = append(spans, span{from, min(from+spanLength, limit)})
	}
	return spans
}

// primes counts them with the sieve of Eratosthenes.
func (s span) primes() (count int64) {
	root := int64(math.Sqrt(float64(s.To)))
	small, composite := make([]bool, root+1), make([]bool, s.To-s.From)
	for p := int64(2); p <= root; p++ {
		if small[p] {
			continue
		}
		for n := p * p; n <= root; n += p {
			small[n] = true
		}
		for n := max(p*p, (s.From+p-1)/p*p); n < s.To; n += p {
			composite[n-s.From] = true
		}
	}
	for n := max(s.From, 2); n < s.To; n++ {
		if !composite[n-s.From] {
			count++
		}
	}
	return count
}
