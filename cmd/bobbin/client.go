package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bobbin/bobbin/internal/spark"
	"github.com/bobbin/bobbin/launcher"
)

// becomeDriver replaces this process with a client-mode driver. It returns only if that fails.
func becomeDriver(ctx context.Context, line spark.CommandLine, env spark.Env) error {
	if err := line.CheckForClientMode(); err != nil {
		return err
	}
	self, err := executable()
	if err != nil {
		return err
	}
	driver, err := spark.ClientJVM{Line: line, Bobbin: self, Stderr: os.Stderr}.Process(ctx, env)
	if err != nil {
		return err
	}
	return become(driver.Command, driver.Env.Pairs())
}

func executable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find this program's own path: %w", err)
	}
	return filepath.EvalSymlinks(self)
}

func attachCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "attach",
		Short:  "Connect a client-mode driver to YARN; the driver runs this itself",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return attach(cmd.Context()) },
	}
}

func attach(ctx context.Context) error {
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		return errors.New("attach is for a Spark driver to run; to run a job, use bobbin submit")
	}
	// Ctrl-C in a shell signals its whole group, and means "cancel this query".
	_, _ = syscall.Setsid() // it fails only for the leader of a group, which is out of the shell's already
	// The application has yet to be ended when the driver's pipes break.
	signal.Ignore(syscall.SIGPIPE)

	l, err := launcher.New(ctx, launcher.Options{Log: func(line string) { say("%s", line) }})
	if err != nil {
		return err
	}
	defer l.Close()
	return l.Attach(ctx, struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout})
}
