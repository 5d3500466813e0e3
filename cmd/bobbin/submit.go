package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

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
				return sparkVersion(ctx)
			case line.Kill != "":
				return kill(ctx, line.Kill)
			case line.Status != "":
				return status(ctx, line.Status)
			case line.Mock:
				return submitToMock(ctx, line)
			default:
				return submitOrHandOver(ctx, line)
			}
		},
	}
}

func submitOrHandOver(ctx context.Context, line spark.CommandLine) error {
	switch driver, err := clientProcess(ctx, line, spark.ParseEnv(os.Environ())); {
	case err != nil:
		return err
	case driver != nil:
		return become(driver.Command, driver.Env.Pairs())
	}
	_, err := submit(ctx, line, launcher.Options{})
	if needsSpark, ok := errors.AsType[*launcher.NeedsSparkError](err); ok {
		say("handing this job to Spark's own spark-submit: %s", needsSpark.Reason)
		return become(append([]string{needsSpark.SparkSubmit}, line.SparkArgs...), os.Environ())
	}
	return err
}

// sparkVersion leaves the banner to Spark, since wrappers parse it.
func sparkVersion(ctx context.Context) error {
	home, err := spark.FindHome(ctx, spark.ParseEnv(os.Environ()))
	if err != nil {
		return err
	}
	return become([]string{spark.SubmitScript(home), "--version"}, os.Environ())
}

// become replaces this process with a program. It returns only if that fails.
func become(command, env []string) error {
	program, err := exec.LookPath(command[0])
	if err == nil {
		err = syscall.Exec(program, command, env)
	}
	return fmt.Errorf("run %s: %w", command[0], err)
}

// submit returns the job's last status, if it was waited for, beside any error.
func submit(ctx context.Context, line spark.CommandLine, options launcher.Options) (launcher.Status, error) {
	options.Log = func(line string) { say("%s", line) }
	l, err := launcher.New(ctx, options)
	if err != nil {
		return launcher.Status{}, err
	}
	defer l.Close()
	app, err := l.StartSpark(ctx, launcher.SparkJob{
		File: line.File, Class: line.Class, Args: line.Args, Settings: line.Settings,
		PropertiesFile: line.PropertiesFile, LoadDefaults: line.LoadDefaults, ProxyUser: line.ProxyUser, LogSettings: line.Verbose,
		StreamOutput: true,
	})
	if err != nil {
		return launcher.Status{}, err
	}
	if app.Detached() {
		return launcher.Status{}, nil
	}
	final, err := follow(ctx, app, app.StreamsOutput())
	if ctx.Err() != nil && !final.State.Ended() && !line.Mock {
		sayLeft(app.ID(), err)
	}
	return final, err
}
