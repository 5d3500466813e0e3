package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin/bobbin/internal/hadoop/wire"
	"github.com/bobbin/bobbin/internal/mockyarn"
	"github.com/bobbin/bobbin/test/support/yarntest"
	"github.com/bobbin/bobbin/yarn"
)

// shimSite is a mock cluster and a shim, for a Spark whose spark-submit and java are shell scripts.
type shimSite struct {
	*testing.T
	cluster *yarntest.Cluster
	dir     string
	env     []string
}

// newShimSite leaves the part of the ApplicationMaster to the test, unless there is a driver.
func newShimSite(t *testing.T, bin, driver string) *shimSite {
	t.Parallel()
	s := &shimSite{T: t, dir: t.TempDir()}
	s.cluster = yarntest.StartMock(t, mockyarn.Options{NoProcesses: driver == "", Env: []string{"JAVA_HOME=" + s.dir + "/jdk"}})
	for name, content := range map[string]string{
		"job.jar": "", "spark/jars/spark-core_2.12-3.2.3.jar": "", "spark/jars/spark-yarn_2.12-3.2.3.jar": "",
		"jdk/bin/java":           "#!/bin/bash\n" + driver,
		"spark/bin/spark-submit": "#!/bin/sh\necho \"stock $*\"; exit 42",
		"spark/conf/spark-defaults.conf": fmt.Sprintf(`spark.master yarn
			spark.submit.deployMode cluster
			spark.yarn.stagingDir file://%s/staging
			spark.yarn.jars local:%[1]s/spark/jars/*
			spark.yarn.maxAppAttempts 1
			spark.bobbin.classArchives false`, s.dir),
	} {
		path := filepath.Join(s.dir, name)
		yarntest.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)))
	}
	s.env = []string{"HOME=" + s.dir, "PATH=/usr/bin:/bin", "HADOOP_USER_NAME=" + yarntest.User, "HADOOP_CONF_DIR=" + s.cluster.ConfDir()}
	shim := exec.CommandContext(t.Context(), filepath.Join(bin, "bobbin"), "shim", s.dir+"/shim")
	shim.Env = []string{"SPARK_HOME=" + s.dir + "/spark"}
	yarntest.Must(t, shim.Run())
	return s
}

type shimRun struct {
	*shimSite
	cmd    *exec.Cmd
	stdout bytes.Buffer
	log    string
}

func (s *shimSite) start(args ...string) *shimRun {
	s.Helper()
	r := &shimRun{shimSite: s, cmd: exec.CommandContext(s.Context(), s.dir+"/shim/bin/spark-submit", args...), log: s.TempDir() + "/stderr"}
	stderr, err := os.Create(r.log)
	yarntest.Must(s.T, err)
	r.cmd.Dir, r.cmd.Env, r.cmd.Stdout, r.cmd.Stderr = s.dir, s.env, &r.stdout, stderr
	yarntest.Must(s.T, errors.Join(r.cmd.Start(), stderr.Close()))
	return r
}

func (s *shimSite) submit(settings ...string) *shimRun {
	s.Helper()
	var args []string
	for _, setting := range settings {
		args = append(args, "--conf", setting)
	}
	return s.start(append(args, "--class", "Job", "job.jar")...)
}

func (r *shimRun) stderr() string {
	data, _ := os.ReadFile(r.log)
	return string(data)
}

func (r *shimRun) await(text string, times int) {
	r.Helper()
	yarntest.Await(r.T, text, func() bool { return strings.Count(r.stderr(), text) >= times })
}

// id waits for a line with an id. Like a wrapper, it takes the last, and it fails the test if there are others.
func (r *shimRun) id(line string) yarn.ApplicationID {
	r.Helper()
	r.await(line, 1)
	found := slices.Compact(regexp.MustCompile(`application[0-9_]+`).FindAllString(r.stderr(), -1))
	if len(found) != 1 {
		r.Fatalf("the ids are %q in:\n%s", found, r.stderr())
	}
	id, err := yarn.ParseApplicationID(found[0])
	yarntest.Must(r.T, err)
	return id
}

// exits checks the exit code, all of stdout, and that stderr has the parts in their order.
func (r *shimRun) exits(code int, stdout string, parts ...string) *shimRun {
	r.Helper()
	_ = r.cmd.Wait()
	rest := r.stderr()
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			r.Errorf("stderr lacks %q in its place", part)
		}
	}
	if r.cmd.ProcessState.ExitCode() != code || r.stdout.String() != stdout || r.Failed() {
		r.Fatalf("%q: %v, want %d\nstdout: %q, want %q\nstderr: %s", r.cmd.Args, r.cmd.ProcessState, code, &r.stdout, stdout, r.stderr())
	}
	return r
}

func (s *shimSite) register(id yarn.ApplicationID) *yarntest.AM {
	am, _ := s.cluster.AwaitAM(s.T, id)
	am.Register()
	return am
}

func (s *shimSite) state(id yarn.ApplicationID) yarn.State {
	return s.cluster.AwaitReport(s.T, id, func(yarn.Report) bool { return true }).State
}

const exception = `Exception in thread "main" org.apache.spark.SparkException: `

func TestSparkSubmit(t *testing.T) {
	bin := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, ".", "../am").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	t.Run("tells the id first, and then each state", func(t *testing.T) {
		s := newShimSite(t, bin, "")
		release := make(chan struct{})
		s.cluster.Mock.Once(wire.Submit, mockyarn.Hang(release))
		run := s.submit("spark.yarn.report.interval=10ms", "spark.yarn.report.loggingFrequency=2")
		id := run.id("Submitting application")
		close(release)
		run.await("(state: ACCEPTED)", 3)
		am := s.register(id)
		run.await("(state: RUNNING)", 1)
		yarntest.Must(t, am.Scheduler.Finish(t.Context(), yarn.StatusSucceeded, "", ""))
		run.exits(0, "", fmt.Sprintf("INFO YarnClientImpl: Submitted application %v\n", id), "(state: FINISHED)\n", "\t final status: SUCCEEDED\n")
		if blocks := strings.Count(run.stderr(), "\t user: alice\n"); blocks != 3 || strings.Count(run.stderr(), "ubmitted ") != 1 {
			t.Errorf("want three blocks and one line about the submission:\n%s", run.stderr())
		}
	})

	const failingDriver = `printf 'read application_1_2\nno end'; echo 'KeyError: application_id' >&2; exit 7`
	t.Run("exits with 1 whatever the driver's code", func(t *testing.T) {
		newShimSite(t, bin, failingDriver).submit().
			exits(1, "", "ERROR Client: Application diagnostics message: ", exception, "finished with failed status\n", "Exit code 7", "KeyError").id(exception)
	})

	t.Run("streams on request", func(t *testing.T) {
		newShimSite(t, bin, failingDriver).submit("spark.bobbin.streamOutput=true").
			exits(1, "read application-1_2\nno end\n", "\nKeyError: application-id\n", exception).id(exception)
	})

	t.Run("leaves the job at TERM, to be found by its key and killed", func(t *testing.T) {
		s := newShimSite(t, bin, "")
		first := s.submit("spark.bobbin.key=night")
		id := first.id("(state: ACCEPTED)")
		yarntest.Must(t, first.cmd.Process.Signal(syscall.SIGTERM))
		first.exits(143, "")

		s.start("--conf=spark.bobbin.key=night", "--class=Other", "job.jar").exits(1, "", exception, "belongs to application-")
		again := s.submit("spark.bobbin.key=night")
		if found := again.id("(state: ACCEPTED)"); found != id {
			t.Errorf("the retry shows %v, want %v", found, id)
		}
		status := s.start("--status", id.String())
		if err := status.cmd.Wait(); err != nil || !strings.Contains(status.stdout.String(), "ACCEPTED") {
			t.Errorf("--status: %v, %s", err, &status.stdout)
		}
		s.start("--master", "yarn", "--kill", id.String()).exits(0, "")
		again.exits(1, "", fmt.Sprintf("%sApplication %v is killed\n", exception, id))
	})

	t.Run("finds a job where spark-env.sh has sent it", func(t *testing.T) {
		s := newShimSite(t, bin, "")
		yarntest.Must(t, os.WriteFile(s.dir+"/spark/conf/spark-env.sh", []byte("HADOOP_CONF_DIR="+s.cluster.ConfDir()), 0o600))
		s.env = append(s.env, "HADOOP_CONF_DIR="+s.dir+"/missing")
		id := s.submit("spark.yarn.submit.waitAppCompletion=false").exits(0, "").id("Submitted")
		if s.start("--kill", id.String()).exits(0, ""); s.state(id) != yarn.StateKilled {
			t.Errorf("the application is %v", s.state(id))
		}
	})

	t.Run("takes the job along if told to", func(t *testing.T) {
		s := newShimSite(t, bin, "")
		run := s.submit("spark.bobbin.killOnExit=true")
		id := run.id("(state: ACCEPTED)")
		yarntest.Must(t, run.cmd.Process.Signal(syscall.SIGTERM))
		if run.exits(143, "", "killed "+id.String()); s.state(id) != yarn.StateKilled {
			t.Errorf("the application is %v", s.state(id))
		}
	})

	t.Run("need not wait", func(t *testing.T) {
		s := newShimSite(t, bin, "")
		id := s.submit("spark.yarn.submit.waitAppCompletion=false").exits(0, "", "(state: ACCEPTED)", "\t user: alice\n").id("Submitted")
		if s.state(id) != yarn.StateAccepted {
			t.Errorf("the application is %v", s.state(id))
		}
	})

	t.Run("words errors as exceptions", func(t *testing.T) {
		s := newShimSite(t, bin, "")
		s.submit("spark.yarn.tags=é").exits(1, "", "YarnException: Failed to submit application_", " to YARN : ", "ASCII")
		s.submit("spark.yarn.queue=nope").exits(1, "", exception+`there is no queue "nope"`)
		s.submit("spark.yarn.report.loggingFrequency=0").exits(1, "", exception+"spark.yarn.report.loggingFrequency")
		s.start("--dry-run", "job.jar").exits(1, "", exception+"--dry-run is not for spark-submit")
		s.start("--nope").exits(1, "", exception+"unknown flag")
		s.start("--kill", "application_1").exits(1, "", exception, "not an application id")
	})

	t.Run("leaves to Spark what is not for YARN, without a word", func(t *testing.T) {
		s := newShimSite(t, bin, "")
		for _, line := range []string{
			"", "--help", "--version", "--master local[2] job.jar --key x", "--master=k8s://x --new-flag job.jar",
			"--conf spark.bobbin.enabled=false job.jar", "--master spark://x --kill driver-1", "--status driver-1",
		} {
			if said := s.start(strings.Fields(line)...).exits(42, "stock "+line+"\n").stderr(); said != "" {
				t.Errorf("%s: %q", line, said)
			}
		}
		s.start("--class", "Main", "--conf", "spark.yarn.stagingDir=s3a://b/a", "job.jar").
			exits(42, "stock --class Main --conf spark.yarn.stagingDir=s3a://b/a --conf spark.yarn.tags=bobbin:fallback job.jar\n", "INFO Bobbin: handing this job", "s3a")

		// With no master named anywhere, YARN is not the default that it is for a Go program.
		s.env = append(s.env, "SPARK_CONF_DIR="+t.TempDir())
		s.start("--deploy-mode", "cluster", "job.jar").exits(1, "", exception, "add --master yarn")
	})

	t.Run("obeys a launcher that stops it during the submission", func(t *testing.T) {
		s := newShimSite(t, bin, "")
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		yarntest.Must(t, err)
		s.env = append(s.env, "_SPARK_LAUNCHER_SECRET=abc", fmt.Sprint("_SPARK_LAUNCHER_PORT=", listener.Addr().(*net.TCPAddr).Port))
		arrived := s.cluster.Mock.Once(wire.Submit, mockyarn.ApplyThenHang)
		run := s.submit()
		id := run.id("Submitting application")
		conn, err := listener.Accept()
		yarntest.Must(t, errors.Join(err, listener.Close()))
		<-arrived
		s.cluster.AwaitAM(t, id)
		_, err = io.WriteString(conn, "\xac\xed\x00\x05sr\x00\x2forg.apache.spark.launcher.LauncherProtocol$Stop")
		heard, errRead := io.ReadAll(conn)
		yarntest.Must(t, errors.Join(err, errRead, conn.Close()))
		if run.exits(1, "", exception+"the job was stopped"); !bytes.HasSuffix(heard, []byte("KILLED")) || s.state(id) != yarn.StateKilled {
			t.Errorf("the application is %v, and the launcher heard %q", s.state(id), heard)
		}

		s.submit().exits(1, "", exception+"reach the SparkLauncher")
		if submissions := len(s.cluster.Mock.Submissions()); submissions != 1 {
			t.Errorf("%d submissions, want none for a launcher that has gone", submissions)
		}
	})
}
