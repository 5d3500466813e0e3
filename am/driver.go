package am

import (
	"context"
	"errors"
	"io"

	"github.com/bobbin/bobbin/internal/link/handoff"
	"github.com/bobbin/bobbin/yarn"
)

// Driver is a [Subprocess], a [Remote] or an [Ended].
type Driver interface {
	// run keeps the driver in touch with link until the driver is gone or ctx ends.
	run(ctx context.Context, link driverLink) DriverGone
}

// driverLink is a driver's side of the loop.
type driverLink struct {
	// deliver passes on a message from the driver.
	deliver func(handoff.Message)
	// broke reports that the driver is there but makes no sense.
	broke func(error)
	// dropped reports that the connection is lost. Nothing is added to outbox from then until the next Ready.
	dropped func()
	// outbox holds the messages for the driver, and stops the requests to end it.
	outbox <-chan handoff.Message
	stops  <-chan StopDriver
}

// outboxSize leaves room to tell a driver of every executor of a very large job at once.
const outboxSize = 1 << 16

// errDriverDeaf is how the handoff breaks when the outbox is full.
var errDriverDeaf = errors.New("the driver has stopped reading")

// send writes messages to one stream until ctx ends or a write fails.
func send(ctx context.Context, stream io.Writer, messages <-chan handoff.Message) error {
	writer, err := handoff.NewWriter(stream)
	for err == nil {
		select {
		case message := <-messages:
			err = writer.Write(message)
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

// Ended stands in for a driver that an earlier attempt has run to its end; see Options.Keep.
// The attempt starts nothing, and reports this result to YARN.
type Ended struct {
	Status yarn.FinalStatus
	// JobExitCode and Cause are as in [Result].
	JobExitCode int
	Cause       string
}

func (e Ended) run(context.Context, driverLink) DriverGone {
	return DriverGone{ExitCode: e.JobExitCode, earlier: &Result{
		JobExitCode: e.JobExitCode, ExitCode: e.JobExitCode, Cause: e.Cause, permanent: true, killed: e.Status == yarn.StatusKilled,
	}}
}
