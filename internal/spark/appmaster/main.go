package appmaster

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/bobbin/bobbin/am"
	"github.com/bobbin/bobbin/internal/spark"
)

// Program is one of the two ApplicationMasters that YARN can start.
type Program struct {
	Name, Usage string
	Parse       func(args []string) (spark.AMArgs, error)
	// Run fails if the attempt could not even begin, in which case the ResourceManager has not been told.
	Run func(context.Context, spark.AMArgs, spark.Env) (am.Result, error)
}

// Main runs the program as this process, and returns its exit code.
func (p Program) Main() int {
	args, err := p.Parse(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n\n%s", p.Name, err, p.Usage)
		return 1
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	// YARN asks a container for a thread dump with QUIT. That is for the driver, and would end a Go program.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGQUIT)

	result, err := p.Run(ctx, args, spark.ParseEnv(os.Environ()))
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", p.Name, err)
		return 1
	}
	if result.ExitCode != 0 {
		// For an attempt that does not unregister, the end of stderr is all that YARN shows.
		fmt.Fprintln(os.Stderr, result.Diagnostics())
	}
	return result.ExitCode
}
