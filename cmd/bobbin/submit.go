package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin/bobbin/internal/spark"
	"github.com/bobbin/bobbin/launcher"
)

func submitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "submit [flags] APPLICATION [ARGUMENT...]",
		Short: "Run a Spark job; takes spark-submit's arguments",
		Long:  spark.SubmitUsage,
		// spark-submit's grammar is not cobra's.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			line, err := spark.ParseCommandLine(args)
			switch ctx := cmd.Context(); {
			case err != nil:
				return err
			case line.Help:
				_, err := fmt.Print(spark.SubmitUsage)
				return err
			case line.Version:
				return becomeStock(ctx, []string{"--version"}) // wrappers parse the banner
			case line.Kill != "" || line.Status != "":
				return killOrStatus(ctx, line)
			case line.Mock:
				return submitToMock(ctx, line)
			default:
				return submitOrHandOver(ctx, line)
			}
		},
	}
}

// killOrStatus leaves the ids of other cluster managers to Spark, which knows those and not YARN's.
func killOrStatus(ctx context.Context, line spark.CommandLine) error {
	switch {
	case line.Kill != "" && line.Status != "":
		return errors.New("give either --kill or --status")
	case line.Settings["spark.master"] != "yarn" && !strings.HasPrefix(line.Kill+line.Status, "application"):
		return becomeStock(ctx, line.SparkArgs)
	case line.Kill != "":
		return kill(ctx, line.Kill)
	}
	return status(ctx, line.Status)
}

func submitOrHandOver(ctx context.Context, line spark.CommandLine) error {
	env, _, err := settleDestination(ctx, &line)
	if err != nil {
		return err
	}
	err = submit(ctx, line, launcher.Options{Env: env.Pairs()})
	if needsSpark, ok := errors.AsType[*launcher.NeedsSparkError](err); ok {
		say(handOverNote, needsSpark.Reason)
		return handOver(needsSpark, line)
	}
	return err
}

// settleDestination replaces this process with the driver if that is to run here. For any other job
// it writes the master and deploy mode into line, since spark-submit's defaults are not StartSpark's.
func settleDestination(ctx context.Context, line *spark.CommandLine) (spark.Env, spark.Caller, error) {
	env, err := spark.ParseEnv(os.Environ()).WithSparkEnv(ctx)
	if err != nil {
		return nil, spark.Caller{}, err
	}
	caller, err := spark.ReadCaller(ctx, line.Request, env)
	switch {
	case err != nil:
		return nil, caller, err
	case caller.RunsHere:
		return nil, caller, becomeDriver(ctx, *line, env)
	}
	line.Settings = caller.Pin(line.Settings)
	return env, caller, nil
}

func submit(ctx context.Context, line spark.CommandLine, options launcher.Options) error {
	l, err := newSubmitter(ctx, options)
	if err != nil {
		return err
	}
	defer l.Close()
	job := sparkJobOf(line)
	job.StreamOutput = true
	app, err := l.StartSpark(ctx, job)
	console.setStatus("")
	if err != nil || app.Detached() {
		return err
	}
	final, err := follow(ctx, app, app.StreamsOutput())
	if ctx.Err() != nil && !final.State.Ended() && !line.Mock {
		sayLeft(app.ID(), err)
	}
	return err
}

func sparkJobOf(line spark.CommandLine) launcher.SparkJob {
	return launcher.SparkJob{
		File: line.File, Class: line.Class, Args: line.Args, Settings: line.Settings,
		PropertiesFile: line.PropertiesFile, LoadDefaults: line.LoadDefaults, ProxyUser: line.ProxyUser, LogSettings: line.Verbose,
	}
}
