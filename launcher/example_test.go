package launcher_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/bobbin/bobbin/launcher"
	"github.com/bobbin/bobbin/yarn"
)

// Run a job, show its output, and learn how it ended.
func Example() {
	ctx := context.Background()
	site := startMockSite()
	defer site.Close()

	l, err := launcher.New(ctx, launcher.Options{Env: site.Env})
	if err != nil {
		log.Panic(err)
	}
	defer l.Close()

	app, err := l.StartSpark(ctx, launcher.SparkJob{
		File:         site.Jar,
		Class:        "com.example.Report",
		Args:         []string{"2024-03-01"},
		Settings:     map[string]string{"spark.executor.memory": "2g"},
		StreamOutput: true,
	})
	if err != nil {
		log.Panic(err)
	}
	status, err := app.Wait(ctx, launcher.WaitOptions{Stdout: os.Stdout})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(status.Outcome(), status.ExitCode)
	// Output:
	// report for 2024-03-01
	// SUCCEEDED 0
}

// A failed job is a result, with the driver's exit code and the cause.
func ExampleApplication_Wait() {
	ctx := context.Background()
	site := startMockSite()
	defer site.Close()

	l, err := launcher.New(ctx, launcher.Options{Env: site.Env})
	if err != nil {
		log.Panic(err)
	}
	defer l.Close()

	app, err := l.StartSpark(ctx, launcher.SparkJob{File: site.Jar, Class: "com.example.Report"})
	if err != nil {
		log.Panic(err)
	}
	status, err := app.Wait(ctx, launcher.WaitOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(status.Outcome(), status.ExitCode, status.Cause)
	// Output: FAILED 2 no day is given
}

// Hear of a job's states, and stop it once it runs.
func ExampleApplication_Stop() {
	ctx := context.Background()
	site := startMockSite()
	defer site.Close()

	l, err := launcher.New(ctx, launcher.Options{Env: site.Env})
	if err != nil {
		log.Panic(err)
	}
	defer l.Close()

	app, err := l.StartSpark(ctx, launcher.SparkJob{File: site.Jar, Class: "com.example.Stream"})
	if err != nil {
		log.Panic(err)
	}
	stopped := false
	status, err := app.Wait(ctx, launcher.WaitOptions{OnChange: func(status launcher.Status) {
		if status.State == yarn.StateRunning && !stopped {
			fmt.Println(status.State)
			stopped = app.Stop(ctx) == nil
		}
	}})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(status.Outcome())
	// Output:
	// RUNNING
	// KILLED
}

// With a key, a retry gets the application of the first try, and the job runs once.
func ExampleLauncher_StartSpark_key() {
	ctx := context.Background()
	site := startMockSite()
	defer site.Close()

	l, err := launcher.New(ctx, launcher.Options{Env: site.Env})
	if err != nil {
		log.Panic(err)
	}
	defer l.Close()

	job := launcher.SparkJob{File: site.Jar, Class: "com.example.Report", Args: []string{"2024-03-01"}, Key: "report-2024-03-01"}
	first, err := l.StartSpark(ctx, job)
	if err != nil {
		log.Panic(err)
	}
	retry, err := l.StartSpark(ctx, job)
	if err != nil {
		log.Panic(err)
	}
	status, err := retry.Wait(ctx, launcher.WaitOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(retry.ID() == first.ID(), status.Outcome())
	// Output: true SUCCEEDED
}
