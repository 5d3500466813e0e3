package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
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
		return become(append([]string{needsSpark.SparkSubmit}, line.SparkArgs...), os.Environ())
	}
	return err
}

const handOverNote = "handing this job to Spark's own spark-submit: %s"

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

// becomeStock replaces this process with Spark's own spark-submit.
func becomeStock(ctx context.Context, args []string) error {
	home, err := spark.FindHome(ctx, spark.ParseEnv(os.Environ()))
	if err != nil {
		return err
	}
	return become(append([]string{spark.SubmitScript(home)}, args...), os.Environ())
}

// interruptIgnored is how this process was started. PySpark starts its JVM so, for Ctrl-C
// to cancel only a query, and a handler of ours would undo that for the program that follows.
var interruptIgnored = signal.Ignored(syscall.SIGINT)

// become replaces this process with a program. It returns only if that fails.
func become(command, env []string) error {
	program, err := exec.LookPath(command[0])
	if err == nil {
		if interruptIgnored {
			signal.Ignore(syscall.SIGINT)
		}
		err = syscall.Exec(program, command, env)
	}
	return fmt.Errorf("run %s: %w", command[0], err)
}

func submit(ctx context.Context, line spark.CommandLine, options launcher.Options) error {
	options.Log = func(line string) { say("%s", line) }
	if console.hasStatusLine() {
		options.OnUpload = uploadLine(console.setStatus)
	}
	l, err := launcher.New(ctx, options)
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
