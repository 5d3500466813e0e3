package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/bobbin/bobbin/launcher"
	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/yarn"
)

func statusCommand() *cobra.Command {
	return applicationCommand("status", "Show an application's state, and why it failed if it did", status)
}

func killCommand() *cobra.Command { return applicationCommand("kill", "End an application", kill) }

func applicationCommand(name, short string, run func(ctx context.Context, id string) error) *cobra.Command {
	return &cobra.Command{
		Use:   name + " APPLICATION-ID",
		Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("%s takes one application id; `bobbin list` shows them", name)
			}
			return run(cmd.Context(), args[0])
		},
	}
}

// withApplication calls use with a handle on the application and its present status.
func withApplication(ctx context.Context, text string, use func(*launcher.Application, launcher.Status) error) error {
	id, err := yarn.ParseApplicationID(text)
	if err != nil {
		return err
	}
	l, err := launcher.New(ctx, launcher.Options{})
	if err != nil {
		return err
	}
	defer l.Close()
	app, err := l.Application(id)
	if err != nil {
		return err
	}
	current, err := app.Status(ctx)
	if errors.Is(err, rmclient.ErrUnknownApplication) {
		return fmt.Errorf("the ResourceManager does not know %v; `bobbin list --all` shows those that it does", id)
	} else if err != nil {
		return err
	}
	return use(app, current)
}

func status(ctx context.Context, id string) error {
	return withApplication(ctx, id, func(_ *launcher.Application, s launcher.Status) error {
		rows := [][]string{
			{"application", s.ID.String()}, {"name", s.Name}, {"user", s.User}, {"queue", s.Queue},
			{"state", stateOf(s)}, {"attempt", fmt.Sprint(s.Attempt)}, {"started", s.Started.Format(time.DateTime)},
		}
		detail := strings.TrimSpace(s.Diagnostics)
		if s.State.Ended() {
			rows = append(rows, []string{"ended", s.Finished.Format(time.DateTime)}, []string{"exit code", fmt.Sprint(s.ExitCode)})
			detail = s.Cause
		}
		if err := printTable(append(rows, []string{"tracking URL", s.TrackingURL})); err != nil || detail == "" {
			return err
		}
		_, err := fmt.Printf("\n%s\n", indented(detail))
		return err
	})
}

func kill(ctx context.Context, id string) error {
	return withApplication(ctx, id, func(app *launcher.Application, s launcher.Status) error {
		if s.State.Ended() {
			say("%v had already ended: %s", s.ID, stateOf(s))
			return nil
		}
		if err := app.Kill(ctx); err != nil {
			return err
		}
		say("killed %v", s.ID)
		return nil
	})
}

func listCommand() *cobra.Command {
	var all, everyone bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List your applications that have not ended",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return list(cmd.Context(), all, everyone) },
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "include those that have ended")
	cmd.Flags().BoolVar(&everyone, "everyone", false, "include those of other users")
	return cmd
}

func list(ctx context.Context, all, everyone bool) error {
	l, err := launcher.New(ctx, launcher.Options{})
	if err != nil {
		return err
	}
	defer l.Close()
	var filter rmclient.Filter
	if !all {
		filter.States = []yarn.State{yarn.StateNew, yarn.StateNewSaving, yarn.StateSubmitted, yarn.StateAccepted, yarn.StateRunning}
	}
	if !everyone {
		filter.Users = []string{l.User()}
	}
	statuses, err := l.List(ctx, filter)
	if err != nil {
		return err
	}
	rows := [][]string{{"APPLICATION", "STATE", "USER", "QUEUE", "STARTED", "NAME"}}
	for _, s := range statuses {
		rows = append(rows, []string{s.ID.String(), stateOf(s), s.User, s.Queue, s.Started.Format(time.DateTime), s.Name})
	}
	return printTable(rows)
}

// stateOf says how a finished application ended, since FINISHED alone reads like success.
func stateOf(s launcher.Status) string {
	if s.State == yarn.StateFinished {
		return s.FinalStatus.String()
	}
	return s.State.String()
}

func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(cell, "")
		}
		if _, err := fmt.Fprintln(table, strings.Join(row, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}
