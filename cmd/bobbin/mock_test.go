package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/test/support/yarntest"
)

// mockBench is a machine with Bobbin, a java that is a shell script, and a
// Spark of a release so old that nothing is read from its jars.
type mockBench struct{ bin, dir string }

func newMockBench(t *testing.T, bin, java string) mockBench {
	t.Helper()
	b := mockBench{bin: bin, dir: t.TempDir()}
	for name, content := range map[string]string{
		"jdk/release":  "",
		"jdk/bin/java": "#!/bin/bash\n" + java,
		"job.jar":      "",
		"tmp/.keep":    "",
		"detach.conf":  "spark.yarn.submit.waitAppCompletion FALSE",
		"my spark,1/jars/spark-core_2.12-3.2.3.jar": "",
		"my spark,1/jars/spark-yarn_2.12-3.2.3.jar": "",
		// None of this may lead a job away from the mock.
		"my spark,1/conf/spark-defaults.conf": `spark.master local
			spark.yarn.archive hdfs:///spark.zip
			spark.yarn.stagingDir hdfs:///staging
			spark.hadoop.yarn.resourcemanager.ha.enabled true
			spark.yarn.maxAppAttempts 1`,
	} {
		path := filepath.Join(b.dir, name)
		yarntest.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		yarntest.Must(t, os.WriteFile(path, []byte(content), 0o755))
	}
	return b
}

func (b mockBench) submit(t *testing.T, flags ...string) (cmd *exec.Cmd, stdout, stderr *bytes.Buffer) {
	args := append(append([]string{"submit", "--mock", "--class", "Job"}, flags...), "job.jar")
	cmd, stdout, stderr = exec.CommandContext(t.Context(), filepath.Join(b.bin, "bobbin"), args...), &bytes.Buffer{}, &bytes.Buffer{}
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.dir, stdout, stderr
	cmd.Env = []string{"HOME=" + b.dir, "TMPDIR=" + b.dir + "/tmp", "SPARK_HOME=" + b.dir + "/my spark,1", "PATH=" + b.dir + "/jdk/bin:/usr/bin:/bin"}
	return cmd, stdout, stderr
}

func (b mockBench) mustBeTidy(t *testing.T) {
	t.Helper()
	if entries, err := os.ReadDir(filepath.Join(b.dir, "tmp")); err != nil || len(entries) != 1 {
		t.Errorf("the temporary folder holds %v, %v", entries, err)
	}
}

func TestSubmitToMock(t *testing.T) {
	bin := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, ".", "../am").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	t.Run("shows the driver's output and exit code", func(t *testing.T) {
		b := newMockBench(t, bin, `echo "$SPARK_LOCAL_IP $JAVA_HOME $CLASSPATH $*"; echo "no such luck" >&2; exit 7`)
		cmd, stdout, stderr := b.submit(t)
		_ = cmd.Run()
		if cmd.ProcessState.ExitCode() != 7 || !strings.Contains(stderr.String(), "no such luck") || strings.Count(stdout.String(), "\n") != 1 ||
			!strings.HasPrefix(stdout.String(), "127.0.0.1 "+b.dir+"/jdk ") || !strings.Contains(stdout.String(), b.dir+"/my spark,1/jars/") {
			t.Errorf("%v\nstdout: %s\nstderr: %s", cmd.ProcessState, stdout, stderr)
		}
		b.mustBeTidy(t)
	})

	t.Run("leaves nothing after Ctrl-C", func(t *testing.T) {
		pidFile := filepath.Join(t.TempDir(), "pid")
		b := newMockBench(t, bin, `trap '' TERM; echo $$ >'`+pidFile+`'; echo so far; exec sleep 600`)
		cmd, _, stderr := b.submit(t)
		cmd.Stdout = nil
		stdout, err := cmd.StdoutPipe()
		yarntest.Must(t, err)
		yarntest.Must(t, cmd.Start())
		if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "so far\n" {
			t.Errorf("the driver's output is %q, %v", line, err)
		}
		pid, err := os.ReadFile(pidFile)
		yarntest.Must(t, err)
		yarntest.Must(t, cmd.Process.Signal(os.Interrupt))
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 130 {
			t.Errorf("%v\nstderr: %s", cmd.ProcessState, stderr)
		}
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%s/stat", bytes.TrimSpace(pid))); err == nil && !bytes.Contains(stat, []byte(") Z ")) {
			t.Errorf("the driver lives on: %s", stat)
		}
		b.mustBeTidy(t)
	})

	t.Run("refuses in one line", func(t *testing.T) {
		b := newMockBench(t, bin, "exit 9")
		for flag, want := range map[string]string{
			"--conf=spark.yarn.submit.waitAppCompletion=false": "has to wait",
			"--properties-file=detach.conf":                    "has to wait",
			"--deploy-mode=client":                             "cluster mode only",
			"--master=local":                                   "spark.master=local",
			"--conf=spark.yarn.am.tokenConfRegex=x":            "--mock cannot run this job",
			"--queue=nope":                                     "no queue",
			"--executor-memory=20g":                            "8192",
		} {
			cmd, _, stderr := b.submit(t, flag)
			_ = cmd.Run()
			if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), want) || strings.Count(stderr.String(), "\n") != 1 {
				t.Errorf("%s: %v, %q; want one line with %q", flag, cmd.ProcessState, stderr, want)
			}
		}
		b.mustBeTidy(t)
	})
}
