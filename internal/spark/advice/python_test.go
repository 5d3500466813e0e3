package advice

import "testing"

func TestLastTracebackKeepsItsChain(t *testing.T) {
	const chain = tracebackOpening + "\nKeyError\n\nDuring handling of the above exception, another exception occurred:\n\n" +
		tracebackOpening + "\nPy4JJavaError: " + tracebackOpening + "\nValueError"
	if got := LastTraceback(tracebackOpening + "\nCaught\nprinted\n" + chain + "\n"); got != chain {
		t.Errorf("got:\n%s", got)
	}
}
