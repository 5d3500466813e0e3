package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bobbin/bobbin/internal/mockyarn"
	"github.com/bobbin/bobbin/internal/properties"
	"github.com/bobbin/bobbin/internal/spark"
	"github.com/bobbin/bobbin/launcher"
)

// submitToMock runs a job on a cluster that lasts as long as this call.
func submitToMock(ctx context.Context, line spark.CommandLine) error {
	given, err := givenSettings(line)
	if err != nil {
		return err
	}
	env, err := spark.ParseEnv(os.Environ()).WithSparkEnv(ctx)
	if err != nil {
		return err
	}
	sparkHome, err := spark.FindHome(ctx, env)
	if err != nil {
		return err
	}
	javaHome, err := findJavaHome(ctx, env)
	if err != nil {
		return err
	}

	containerEnv := []string{"JAVA_HOME=" + javaHome, "PATH=" + env["PATH"], "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost"}
	return withMock(mockyarn.Options{Env: containerEnv}, func(cluster *mockyarn.Cluster) error {
		settings, err := mockSettings(given, cluster, sparkHome)
		if err != nil {
			return err
		}
		maps.Copy(line.Settings, settings)
		err = submit(ctx, line, launcher.Options{Env: env.Pairs(), HadoopConfDir: cluster.ConfDir()})
		if needsSpark, ok := errors.AsType[*launcher.NeedsSparkError](err); ok {
			return fmt.Errorf("--mock cannot run this job, which needs Spark's own spark-submit: %s", needsSpark.Reason)
		}
		return err
	})
}

// withMock calls use with a cluster that lasts as long as the call.
func withMock(options mockyarn.Options, use func(*mockyarn.Cluster) error) error {
	// A reader that goes away, as head does, must not cut the clean-up short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	dir, err := os.MkdirTemp("", "bobbin-mock-")
	if err != nil {
		return fmt.Errorf("make the mock cluster's folder: %w; check TMPDIR", err)
	}
	defer func() {
		if err := os.RemoveAll(dir); err != nil {
			say("warning: the mock cluster's folder is left behind: %v", err)
		}
	}()
	options.Dir = dir
	cluster, err := mockyarn.Start(options)
	if err != nil {
		return err
	}
	defer cluster.Close()
	return use(cluster)
}

// mockStagingDir goes with the rest of the cluster's folder.
func mockStagingDir(cluster *mockyarn.Cluster) string {
	return (&url.URL{Scheme: "file", Path: filepath.Join(filepath.Dir(cluster.ConfDir()), "staging")}).String()
}

// givenSettings returns what was set for this very job. That leaves out spark-defaults.conf, which describes a real site.
func givenSettings(line spark.CommandLine) (spark.Settings, error) {
	given := spark.Settings{}
	if line.PropertiesFile != "" {
		inFile, err := properties.ParseFile(line.PropertiesFile)
		if err != nil {
			return nil, err
		}
		maps.Copy(given, inFile)
	}
	maps.Copy(given, line.Settings)
	return given, nil
}

// mockSettings returns the settings that tie a job to the mock, whatever spark-defaults.conf says.
func mockSettings(given spark.Settings, cluster *mockyarn.Cluster, sparkHome string) (spark.Settings, error) {
	const (
		onlyItself = "it runs a cluster of its own"
		rm         = "spark.hadoop.yarn.resourcemanager."
	)
	site := cluster.Site()
	required := map[string]struct{ value, reason string }{
		"spark.master":                        {"yarn", onlyItself},
		"spark.submit.deployMode":             {"cluster", "it runs jobs in cluster mode only"},
		"spark.yarn.submit.waitAppCompletion": {"true", "its cluster ends with this command, so it has to wait for the job"},
		rm + "address":                        {site.ClientAddresses[0], onlyItself},
		rm + "scheduler.address":              {site.SchedulerAddresses[0], onlyItself},
		rm + "ha.enabled":                     {"false", onlyItself},
	}
	settings := spark.Settings{}
	for _, key := range slices.Sorted(maps.Keys(required)) {
		if value, set := given[key]; set && !strings.EqualFold(strings.TrimSpace(value), required[key].value) {
			return nil, fmt.Errorf("--mock cannot have %s=%s: %s; leave one of them out", key, value, required[key].reason)
		}
		settings[key] = required[key].value
	}

	if given["spark.yarn.stagingDir"] == "" {
		settings["spark.yarn.stagingDir"] = mockStagingDir(cluster)
	}
	if given["spark.yarn.archive"] == "" {
		settings["spark.yarn.archive"] = ""
		if given["spark.yarn.jars"] == "" && given["spark.yarn.jar"] == "" {
			jars := url.URL{Path: filepath.Join(sparkHome, "jars")}
			settings["spark.yarn.jars"] = "local:" + strings.ReplaceAll(jars.EscapedPath(), ",", "%2C") + "/*"
		}
	}
	return settings, nil
}

// findJavaHome returns JAVA_HOME, or else the home of the java on PATH.
func findJavaHome(ctx context.Context, env spark.Env) (string, error) {
	if home := env["JAVA_HOME"]; home != "" {
		if _, err := exec.LookPath(filepath.Join(home, "bin", "java")); err != nil {
			return "", fmt.Errorf("JAVA_HOME is %s, which has no bin/java; correct it or unset it", home)
		}
		return filepath.Abs(home)
	}
	java, err := exec.LookPath("java")
	if err == nil {
		java, err = filepath.EvalSymlinks(java)
	}
	if err != nil {
		return "", errors.New("no Java was found: set JAVA_HOME, or put java on PATH")
	}
	home := filepath.Dir(filepath.Dir(java))
	if _, err := os.Stat(filepath.Join(home, "release")); err == nil {
		return home, nil
	}
	// This java is a version manager's stand-in, which may not work in a container.
	report, _ := exec.CommandContext(ctx, "java", "-XshowSettings:properties", "-version").CombinedOutput()
	for line := range strings.Lines(string(report)) {
		if home, ok := strings.CutPrefix(strings.TrimSpace(line), "java.home = "); ok {
			return home, nil
		}
	}
	return "", fmt.Errorf("%s does not tell where Java is; set JAVA_HOME", java)
}
