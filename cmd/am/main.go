// Command am is the ApplicationMaster of a Spark job in cluster mode. YARN
// starts it, with the arguments that Spark's own ApplicationMaster takes.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/bobbin/bobbin/internal/spark"
	"github.com/bobbin/bobbin/internal/spark/appmaster"
)

func main() { os.Exit(run()) }

func run() int {
	args, err := spark.ParseAMArgs(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "am: %v\n\n%s", err, spark.AMUsage)
		return 1
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	// YARN asks a container for a thread dump with QUIT. That is for the driver, and would end a Go program.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGQUIT)

	result, err := appmaster.RunDriver(ctx, args, spark.ParseEnv(os.Environ()))
	if err != nil {
		fmt.Fprintf(os.Stderr, "am: %v\n", err)
		return 1
	}
	if result.ExitCode != 0 {
		// For an attempt that does not unregister, the end of stderr is all that YARN shows.
		fmt.Fprintln(os.Stderr, result.Diagnostics())
	}
	return result.ExitCode
}
