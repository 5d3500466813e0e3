package am

import (
	"context"
	"fmt"
	"sync"

	"github.com/bobbin/bobbin/internal/mediator"
)

// Mediated is a driver inside this process, which may stand between the attempt and another. Jobs with roles have one.
type Mediated struct {
	// Mediator can only be made inside this module.
	Mediator any
	// Driver may be nil.
	Driver Driver
}

func (m Mediated) run(ctx context.Context, outer link) driverGone {
	mediate, ok := m.Mediator.(mediator.Mediator)
	if !ok {
		return notStarted(fmt.Errorf("a %T is no mediator", m.Mediator))
	}
	var inner mediator.Driver
	if m.Driver != nil {
		inner = func(ctx context.Context, l mediator.Link) mediator.Gone {
			stops, end := convert(l.Stops, func(force bool) stopDriver { return stopDriver{force: force} })
			defer end()
			gone := m.Driver.run(ctx, link{deliver: l.Deliver, broke: l.Broke, dropped: l.Dropped, outbox: l.Outbox, stops: stops})
			return mediator.Gone{ExitCode: gone.exitCode, Cause: gone.cause, Evidence: gone.evidence, Lost: gone.lost}
		}
	}
	stops, end := convert(outer.stops, func(stop stopDriver) bool { return stop.force })
	defer end()
	gone := mediate(ctx, mediator.Link{
		Deliver: outer.deliver, Broke: outer.broke, Dropped: outer.dropped, Outbox: outer.outbox, Stops: stops,
	}, inner)
	return driverGone{exitCode: gone.ExitCode, cause: gone.Cause, evidence: gone.Evidence, lost: gone.Lost}
}

// convert passes on the values of a channel, changed by f, until end is called.
func convert[In, Out any](in <-chan In, f func(In) Out) (converted <-chan Out, end func()) {
	out, ended := make(chan Out, cap(in)), make(chan struct{})
	var pump sync.WaitGroup
	pump.Go(func() {
		for {
			select {
			case value := <-in:
				select {
				case out <- f(value):
				case <-ended:
				}
			case <-ended:
				return
			}
		}
	})
	return out, func() { close(ended); pump.Wait() }
}
