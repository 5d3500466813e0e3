// Primes counts the primes below a power of ten on YARN. It is both the driver, which deals
// out ranges of numbers, and the worker, which sieves them. README.md says how to run it.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"net"
	"os"

	"github.com/bobbin/bobbin/driver"
)

// known holds the number of primes below 10, 100, 1000 and so on.
var known = []int64{4, 25, 168, 1229, 9592, 78498, 664579, 5761455, 50847534, 455052511, 4118054813, 37607912018}

const tokenVariable = "PRIMES_TOKEN"

func main() {
	digits := flag.Int("digits", 9, "count the primes of up to this many digits")
	worker := flag.Bool("worker", false, "be a worker, and not the driver")
	crash := flag.Bool("crash", false, "as a worker that is no replacement, die while holding a range")
	flag.Parse()
	log.SetFlags(0)

	if *worker {
		if err := work(os.Getenv("BOBBIN_DRIVER"), os.Getenv(tokenVariable), *crash && os.Getenv("BOBBIN_RESTARTS") == "0"); err != nil {
			log.Fatal(err)
		}
		return
	}
	driver.Main(func(ctx context.Context, job *driver.Job) error { return drive(ctx, job, *digits) })
}

func drive(ctx context.Context, job *driver.Job, digits int) error {
	if digits < 1 || digits > len(known) {
		return &driver.Failure{Cause: fmt.Sprintf("-digits is %d; give 1 to %d", digits, len(known)), ExitCode: 2, Permanent: true}
	}
	// The listener stays open until the process exits, so that a late worker does not fail.
	listener, err := net.Listen("tcp", net.JoinHostPort(job.Host(), "0"))
	if err != nil {
		return err
	}
	spans := split(digits)
	dealer := newDealer(rand.Text(), spans)
	go dealer.accept(listener)

	err = job.Ready(ctx, driver.Options{
		Port:      listener.Addr().(*net.TCPAddr).Port,
		WorkerEnv: map[string]string{tokenVariable: dealer.token},
	})
	if err != nil {
		return err
	}
	go logEvents(ctx, job)

	var primes int64
	for done := 1; done <= len(spans); done++ {
		select {
		case count := <-dealer.counts:
			primes += count
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err := job.Progress(float64(done)/float64(len(spans)), fmt.Sprintf("%d of %d ranges", done, len(spans))); err != nil {
			return err
		}
	}
	if want := known[digits-1]; primes != want {
		return fmt.Errorf("counted %d primes, but there are %d", primes, want)
	}
	fmt.Printf("There are %d primes below 10^%d\n", primes, digits)
	return nil
}

func logEvents(ctx context.Context, job *driver.Job) {
	for {
		event, err := job.NextEvent(ctx)
		if err != nil {
			return
		}
		switch e := event.(type) {
		case driver.Started:
			log.Printf("rank %d started on %s", e.Worker.Rank, e.Worker.Host)
		case driver.Ended:
			log.Printf("rank %d ended with code %d: %s", e.Worker.Rank, e.ExitCode, e.Reason)
		}
	}
}
