package am

import (
	"context"

	"github.com/bobbin/bobbin/internal/handoff"
)

// WatchCredentials returns a driver whose credentials, in Hadoop's token storage
// format, also go to watch, before the attempt acts on them. watch must not block.
func WatchCredentials(driver Driver, watch func(credentials []byte)) Driver {
	return watchedDriver{driver, watch}
}

type watchedDriver struct {
	Driver
	watch func([]byte)
}

func (d watchedDriver) run(ctx context.Context, link link) driverGone {
	deliver := link.deliver
	link.deliver = func(message handoff.Message) {
		switch message := message.(type) {
		case handoff.Ready:
			d.watch(message.Credentials)
		case handoff.Credentials:
			d.watch(message.Data)
		}
		deliver(message)
	}
	return d.Driver.run(ctx, link)
}
