package driver_test

import (
	"context"
	"fmt"

	"github.com/bobbin/bobbin/driver"
)

// This driver reports the exits of the role "worker", until as many have ended as the job file asks for.
func Example() {
	driver.Main(func(ctx context.Context, job *driver.Job) error {
		err := job.Ready(ctx, driver.Options{})
		for left := job.Roles()["worker"]; err == nil && left > 0; {
			var event driver.Event
			event, err = job.NextEvent(ctx)
			if ended, ok := event.(driver.Ended); ok {
				fmt.Println("rank", ended.Worker.Rank, "exited with", ended.ExitCode)
				left--
			}
		}
		return err
	})
}
