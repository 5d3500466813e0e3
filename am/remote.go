package am

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/bobbin/bobbin/internal/link/handoff"
	"github.com/bobbin/bobbin/internal/process/exitcode"
)

// Remote is a driver that runs elsewhere. To stop it is to hang up. Its own
// failure ends the application, since another attempt would have no driver to serve.
//
// Each connection carries a fresh pair of handoff streams, and the driver opens each
// with Ready. It then repeats whatever may not have arrived: its latest Want, open
// WhyLost, Kill, Stopping and Outcome. In return it gets Resume, the latest 4,096 ExecutorEnded, an
// ExecutorStarted for each running executor, the draining hosts and the gauges, so it must bear repeats.
type Remote struct {
	// Connect opens a connection. Its context lasts as long as that connection is wanted.
	// Close must make a Read or Write that is under way return.
	Connect func(context.Context) (io.ReadWriteCloser, error)
	// Patience is how long the driver may be out of reach at first (2 min). Once it has been heard, it gets 15 minutes.
	Patience time.Duration
}

// ErrDriverGone is for [Remote.Connect] to wrap when it is no use trying again.
var ErrDriverGone = errors.New("the driver is gone")

const (
	defaultPatience = 2 * time.Minute
	// returnPatience is about how long Linux tries on a silent connection, which is all that limits Spark's own ApplicationMaster.
	returnPatience  = 15 * time.Minute
	firstRedialWait = 50 * time.Millisecond
	maxRedialWait   = 2 * time.Second
)

var errHungUp = errors.New("the connection was closed")

// session is what came of one connection.
type session struct {
	heard, heardOutcome bool
	// err is why it ended.
	err error
}

func (r Remote) run(ctx context.Context, link driverLink) DriverGone {
	ctx, hangUp := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer hangUp()
	watcher.Go(func() {
		select {
		case <-link.stops:
			hangUp()
		case <-ctx.Done():
		}
	})

	patience := positiveOr(r.Patience, defaultPatience)
	giveUpAt := time.Now().Add(patience)
	trying, giveUp := context.WithCancel(ctx)
	defer giveUp()
	impatience := time.AfterFunc(patience, giveUp)
	defer impatience.Stop()
	var (
		everHeard bool
		trouble   = errors.New("no answer")
		pauses    = &backoff.ExponentialBackOff{InitialInterval: firstRedialWait, Multiplier: 2, MaxInterval: maxRedialWait}
	)
	gone, err := backoff.Retry(trying, func() (DriverGone, error) {
		s := r.serve(trying, link, impatience, everHeard)
		switch {
		case s.heardOutcome:
			return DriverGone{}, nil
		case errors.Is(s.err, ErrDriverGone):
			return DriverGone{Lost: true, ExitCode: exitcode.Disconnected,
				Cause: fmt.Sprintf("The driver went away without saying how it ended: %v", s.err)}, nil
		case s.heard && ctx.Err() == nil:
			everHeard, patience, giveUpAt = true, returnPatience, time.Now().Add(returnPatience)
			pauses.Reset()
			link.dropped()
			discard(link.outbox)
		}
		impatience.Reset(time.Until(giveUpAt))
		trouble = cmp.Or(s.err, trouble)
		return DriverGone{}, trouble
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	if err == nil {
		return gone
	}
	if ctx.Err() != nil {
		return DriverGone{Lost: true, ExitCode: exitcode.Disconnected, Evidence: fmt.Sprintf("The last try to reach it: %v", trouble)}
	}
	return DriverGone{Lost: true, ExitCode: exitcode.Disconnected,
		Cause: fmt.Sprintf("The driver was out of reach for %v: %v", patience, trouble)}
}

// serve connects, and serves the connection until it ends. It stops impatience once it has
// connected, or for a returning driver once it has heard from it; the first Ready has its own time limit.
func (r Remote) serve(ctx context.Context, link driverLink, impatience *time.Timer, returning bool) (s session) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	conn, err := r.Connect(ctx)
	if err != nil {
		if ctx.Err() == nil {
			s.err = err
		}
		return s
	}
	if !returning {
		impatience.Stop()
	}

	var pumps sync.WaitGroup
	defer pumps.Wait()
	defer end()
	pumps.Go(func() {
		<-ctx.Done()
		_ = conn.Close()
	})
	// A write that fails does not end the session: the driver's Outcome may be waiting to be read.
	pumps.Go(func() { _ = send(ctx, conn, link.outbox) })

	in := &transport{Reader: conn}
	err = handoff.Receive(in, func(message handoff.Message) error {
		impatience.Stop()
		s.heard = true
		if outcome, ok := message.(handoff.Outcome); ok {
			s.heardOutcome, outcome.Permanent = true, true
			message = outcome
		}
		link.deliver(message)
		return nil
	})
	switch {
	case ctx.Err() != nil, s.heardOutcome:
	case in.err == nil && err != nil:
		link.broke(err)
		<-ctx.Done() // the answer is a request to stop
	case err == nil:
		s.err = errHungUp
	default:
		s.err = in.err
	}
	return s
}

// transport tells a failure of the connection from nonsense that came over it.
type transport struct {
	io.Reader
	err error
}

func (t *transport) Read(p []byte) (n int, err error) {
	n, t.err = t.Reader.Read(p)
	return n, t.err
}

func discard(messages <-chan handoff.Message) {
	for len(messages) > 0 {
		<-messages
	}
}
