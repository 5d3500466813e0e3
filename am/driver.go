package am

import (
	"context"
	"errors"
	"io"

	"github.com/bobbin/bobbin/internal/handoff"
)

// Driver is a [Subprocess], a [Remote] or a [Mediated].
type Driver interface {
	// run keeps the driver in touch with link until the driver is gone or ctx ends.
	run(ctx context.Context, link link) driverGone
}

// link is a Driver's side of the loop.
type link struct {
	// deliver passes on a message from the driver.
	deliver func(handoff.Message)
	// broke reports that the driver is there but makes no sense.
	broke func(error)
	// dropped reports that the connection is lost. Nothing is added to outbox from then until the next Ready.
	dropped func()
	// outbox holds the messages for the driver.
	outbox <-chan handoff.Message
	// stops holds the requests to end the driver.
	stops <-chan stopDriver
}

// receive delivers the messages of one stream until it ends.
func receive(stream io.Reader, deliver func(handoff.Message)) error {
	reader, err := handoff.NewReader(stream)
	for err == nil {
		var message handoff.Message
		if message, err = reader.Read(); err == nil {
			deliver(message)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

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
