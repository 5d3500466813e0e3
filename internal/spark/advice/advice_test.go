package advice

import (
	"cmp"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/bobbin/bobbin/am"
	"github.com/bobbin/bobbin/internal/diagnose"
	"github.com/bobbin/bobbin/yarn"
)

var app = yarn.ApplicationID{ClusterTimestamp: 1, Number: 2}

const (
	maxLines, maxLineLength = 40, 1000
	bridgeFrames            = `	at java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke0(Native Method)
	at org.apache.spark.deploy.bobbin.UserCode.run(UserCode.java:103)
	at java.base/java.lang.Thread.run(Thread.java:840)
`
	stderrTail = `[2024-01-01 00:00:00.002]Container exited with a non-zero exit code 50. Error file: prelaunch.err.
Last 4096 bytes of prelaunch.err :
Last 4096 bytes of stderr :
24/01/01 00:00:00 INFO Executor: Starting
24/01/01 00:00:00 ERROR Executor: Uncaught
java.lang.NoClassDefFoundError: a/B
	at c.D.e(D.java:1)

`
	nodesReport = "[2024-01-01 00:00:00.001]Exception from container-launch.\nContainer id: c\nExit code: 50\n\n" + stderrTail + stderrTail
	errorLines  = "its last error lines are:\n  24/01/01 00:00:00 ERROR Executor: Uncaught\n  java.lang.NoClassDefFoundError: a/B"
	itsLog      = "\nThe JVM did not find the class a.B: ship its jar with --jars or --packages, or pack it into the application's jar." +
		"\nIts log: bobbin logs application_1_0002 --executor 3 --stderr"
)

var causes = map[string]struct{ cause, want string }{
	"plain text": {"The driver did not create a SparkContext within 1s.", "The driver did not create a SparkContext within 1s."},
	"one exception": {
		"User class threw exception: a.Bad: first\nsecond\n\tat a.Job.main(Job.java:1)\n" + bridgeFrames,
		"User class threw exception: a.Bad: first\nsecond\n\tat a.Job.main(Job.java:1)",
	},
	"a chain": {`User class threw exception: a.Outer: gave up
	at a.Job.main(Job.java:1)
` + bridgeFrames + `	Suppressed: a.Aside: ignore me
		at a.Job.close(Job.java:9)
	Caused by: a.AsideRoot
		... 3 more
Caused by: a.Middle: retried
	at a.Job.retry(Job.java:2)
	... 4 more
Caused by: java.io.IOException: disk
	at java.base/java.io.File.a(File.java:1)
	at java.base/java.io.File.b(File.java:2)
	at java.base/java.io.File.c(File.java:3)
	at app//a.Job.read(Job.java:3)
	... 5 more`, `Caused by: java.io.IOException: disk
	at java.base/java.io.File.a(File.java:1)
	at java.base/java.io.File.b(File.java:2)
	at app//a.Job.read(Job.java:3)
	at a.Job.retry(Job.java:2)
	at a.Job.main(Job.java:1)
Wrapped in: a.Middle: retried
User class threw exception: a.Outer: gave up`},
	"the driver's heap": {
		"User class threw exception: java.lang.OutOfMemoryError: Java heap space\n" + bridgeFrames,
		"User class threw exception: java.lang.OutOfMemoryError: Java heap space\nThe driver's heap was full: raise spark.driver.memory.",
	},
	"too many dead executors": {"the last to fail was executor 3: status 50: " + nodesReport, "the last to fail was executor 3: status 50: " + errorLines + itsLog},
	"a stage lost to an executor": {
		"User class threw exception: ExecutorLostFailure (executor 3 exited) Reason: " + nodesReport + "\nDriver stacktrace:\n\tat a.Job.main(Job.java:1)\n",
		"User class threw exception: ExecutorLostFailure (executor 3 exited) Reason: " + errorLines + "\n\tat a.Job.main(Job.java:1)" + itsLog,
	},
	"a worker's traceback": {`User application exited with status 1
Traceback (most recent call last):
  File "/nm/container_e01_1_0002_01_000001/job.py", line 9, in <module>
    rdd.collect()
  File "/nm/container_e01_1_0002_01_000001/pyspark.zip/pyspark/rdd.py", line 1, in collect
    call()
py4j.protocol.Py4JJavaError: Job aborted: PythonException: Traceback (most recent call last):
  File "job.py", line 3, in f
ZeroDivisionError: division by zero

	at org.apache.spark.A.b(A.scala:1)

Driver stacktrace:
	at org.apache.spark.C.d(C.scala:1)
Caused by: PythonException: Traceback (most recent call last):
  File "job.py", line 3, in f
ZeroDivisionError: division by zero
	... 1 more`, `Traceback (most recent call last):
  File "job.py", line 9, in <module>
    rdd.collect()
py4j.protocol.Py4JJavaError: Job aborted: PythonException: Traceback (most recent call last):
  File "job.py", line 3, in f
ZeroDivisionError: division by zero`},
	"the user's own subprocess": {
		"Cannot run program \"x\": error=2, No such file\n\tat java.lang.ProcessBuilder.start(P.java:1)\n\tat a.Job.main(Job.java:1)",
		"Cannot run program \"x\": error=2, No such file\n\tat java.lang.ProcessBuilder.start(P.java:1)\n\tat a.Job.main(Job.java:1)",
	},
	"quoted output": {
		"Status 1.\nThe driver's stderr ends with:\n\tat a.B.c(B.java:1)\nCaused by: a.D\n\tat java.E.f(E.java:1)",
		"Status 1.\nThe driver's stderr ends with:\n\tat a.B.c(B.java:1)\nCaused by: a.D\n\tat java.E.f(E.java:1)",
	},
	"control characters": {"a\x1b[2J\rb\xff", `a\x1b[2J\rb` + "\uFFFD"},
}

func forOwner(detail string, job Facts) (text string, permanent bool) {
	verdict := Verdict(am.Result{Cause: "It failed.", Detail: detail}, job)
	return cmp.Or(verdict.Detail, verdict.Cause), verdict.Permanent
}

func TestCauseHasTheExceptionAndNoOutput(t *testing.T) {
	const frames = tracebackOpening + "\n  File \"job.py\", line 9, in <module>\n    PRIVATE()\n"
	for _, test := range []struct{ status, output, want string }{
		{"1", frames + "ValueError: bad password=hunter2\nPRIVATE\nPrivateError: PRIVATE", "\nValueError: bad password=(redacted)"},
		{"1", frames + "job.Boom: own class", "\njob.Boom: own class"},
		{"1", frames + "Row: PRIVATE\nValueError: after another thread's print", ""},
		{"1", frames + "KeyError: 1\n\nDuring handling of the above exception, another exception occurred:\n\n" + frames + "OSError", "\nKeyError: 1\nOSError"},
		{"3", frames + "ValueError: PRIVATE, and caught", ""},
		{"1", "The driver's output ends with:\nValueError: PRIVATE", ""},
		{"1", "The driver's output ends with:\n  File \"job.py\", line 1\n    PRIVATE(\nSyntaxError: never closed", "\nSyntaxError: never closed"},
		{
			"1", frames + "py4j.protocol.Py4JJavaError: In collect.\n: SparkException: PythonException: " + frames + "ZeroDivisionError: zero\n\tat a.B.c(B.java:1)\nPRIVATE",
			"\npy4j.protocol.Py4JJavaError: In collect.\n: SparkException: PythonException\nZeroDivisionError: zero",
		},
		{
			"1", frames + "py4j.protocol.Py4JJavaError: In collect.\n: SparkException: status 50: " + nodesReport + frames + "OSError: PRIVATE\nDriver stacktrace:",
			"\npy4j.protocol.Py4JJavaError: In collect.\n: SparkException: status 50.",
		},
	} {
		cause := interpreterExited + test.status
		got := Verdict(am.Result{Cause: cause, Detail: cause + "\n" + test.output}, Facts{})
		if got.Cause != cause+test.want || !strings.Contains(got.Detail, "PRIVATE") {
			t.Errorf("%s\n\ngave the cause:\n%s\n\nand the detail:\n%s", test.output, got.Cause, got.Detail)
		}
	}
}

func TestOf(t *testing.T) {
	for name, test := range causes {
		if got, permanent := forOwner(test.cause, Facts{ID: app}); got != test.want || permanent {
			t.Errorf("%s (permanent: %v):\n%s\n\nwant:\n%s", name, permanent, got, test.want)
		}
	}
}

func TestMissingInterpreter(t *testing.T) {
	link := func(target string) *fstest.MapFile {
		return &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
	}
	files := fstest.MapFS{
		"env/venv/bin/python": {}, "data/a.csv": {}, "__spark_conf__/x": {}, "job.py": {},
		"thin/bin/python": link("python3"), "thin/bin/python3": link("/opt/py/bin/python3"),
	}
	for program, want := range map[string]string{
		"./env/bin/python":      "The folder env holds: venv/\nThere is one at ./env/venv/bin/python: set PYSPARK_PYTHON to that.",
		"data/bin/python":       "The folder data holds: a.csv\nNo interpreter was found there",
		"./conda/bin/python":    "--archives FILE#conda.\nThe working directory holds: data/, env/, job.py, thin/\nThere is one at ./thin/bin/python",
		"./thin/bin/python":     "it is a link to /opt/py/bin/python3, which is not there",
		"./env/venv/bin/python": "it is there, but its loader",
		"/opt/python":           "Give PYSPARK_PYTHON a path that every node has",
		"python9":               "not on the container's PATH",
	} {
		cause := `java.io.IOException: Cannot run program "` + program + "\": error=2, No such file or directory\n" +
			"\tat java.base/java.lang.ProcessBuilder.start(ProcessBuilder.java:1143)\n\tat org.apache.spark.deploy.PythonRunner$.main(PythonRunner.scala:98)\n"
		got, permanent := forOwner(cause, Facts{Files: files, Interpreters: map[string]string{program: "PYSPARK_PYTHON"}})
		if !permanent || !strings.Contains(got, program+" cannot be started on the driver's node") || !strings.Contains(got, want) {
			t.Errorf("%s (permanent: %v):\n%s", program, permanent, got)
		}
	}
}

func failedBy(status, detail string) string {
	return "Application application_1_0002 failed 1 times (global limit =2; local limit is =1) due to AM Container for appattempt_1_0002_000001 exited with  exitCode: " +
		status + "\nFailing this attempt.Diagnostics: " + detail + "For more detailed output, check the application tracking page: x\n. Failing the application."
}

func TestOfYARN(t *testing.T) {
	const use = "Current usage: 20 MB of 512 MB physical memory used; 1.2 GB of 1.0 GB virtual memory used. Killing container.\nDump of the process-tree\n"
	for diagnostics, want := range map[string]string{
		"Application killed by user.": "Application killed by user.",
		failedBy("-103", use+"|- 1 __bobbin__/executor-launcher --args-file __spark_conf__/x\n"): "The ApplicationMaster's container was killed for using too much " +
			"virtual memory: 1.2 GB, with a limit of 1.0 GB.\nRaise spark.yarn.am.memory, or have yarn.nodemanager.vmem-check-enabled turned off.",
		failedBy("-104", use+"|- 1 MRAppMaster\n"): "The ApplicationMaster's container was killed for using too much physical memory: 20 MB, with a limit of 512 MB.\nGive it more memory.",
		failedBy("50", nodesReport):                "The ApplicationMaster's container ended with status 50: " + errorLines,
		strings.Replace(failedBy("-1000", "[2024-01-01 00:00:00.001]File does not exist: /a\n"), "1 times", "2 times", 1): "The node could not prepare the job's files: " +
			"File does not exist: /a\nThat was the last of 2 attempts.",
	} {
		if got := diagnose.OfYARN(diagnostics); got != want {
			t.Errorf("got:\n%s\n\nwant:\n%s", got, want)
		}
	}
}

func FuzzVerdictsAreShortText(f *testing.F) {
	for _, test := range causes {
		f.Add(test.cause)
	}
	f.Add(strings.Repeat("line\n", 100))
	f.Fuzz(func(t *testing.T, cause string) {
		own := Verdict(am.Result{Cause: cause, Detail: interpreterExited + "1\n" + cause}, Facts{Files: fstest.MapFS{}})
		for _, text := range []string{own.Cause, own.Detail, diagnose.OfYARN(failedBy("1", cause)), diagnose.OfYARN(failedBy("-1000", cause))} {
			if strings.Count(text, "\n") > maxLines+1 || !utf8.ValidString(text) || strings.ContainsAny(text, "\x1b\r\x00") {
				t.Errorf("got %q", text)
			}
		}
	})
}

func TestAdviceGoesByWhatWasSeen(t *testing.T) {
	const noPandas = "ModuleNotFoundError: No module named 'pandas'"
	files := fstest.MapFS{"env/bin/python": {}}
	for _, test := range []struct {
		cause string
		job   Facts
		want  string
	}{
		{noPandas, Facts{Files: fstest.MapFS{}}, "The nodes' own Python lacks the module pandas: ship it"},
		{noPandas, Facts{Files: files}, "set spark.pyspark.python=./env/bin/python"},
		{noPandas, Facts{Files: files, DriverPython: "./env/bin/python"}, "The shipped environment of ./env/bin/python lacks"},
		{"PythonException\n" + noPandas, Facts{Files: files, DriverPython: "./env/bin/python"}, "set spark.pyspark.python="},
		{"numpy.core._exceptions._ArrayMemoryError: Unable to allocate", Facts{}, "The driver's Python was refused memory"},
		{"Lost task 0.3\nMemoryError", Facts{PythonIsLimited: true}, "raise spark.executor.pyspark.memory"},
		{"java.lang.OutOfMemoryError: Metaspace", Facts{}, "MaxMetaspaceSize"},
		{"java.lang.OutOfMemoryError: Requested array size exceeds VM limit", Facts{}, ""},
		{"java.lang.NoClassDefFoundError: Could not initialize class a.B", Facts{}, ""},
		{"java.lang.NoClassDefFoundError: scala/Serializable", Facts{}, "for the Scala release of this Spark"},
	} {
		if got := strings.Join(advice(test.cause, test.cause, test.job), ""); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: got %q, want %q", test.cause, got, test.want)
		}
	}
}

func TestNoPartOfASecretIsLeftAtACut(t *testing.T) {
	usual := diagnose.NewSecrets("", "", map[string]string{"spark.db.password": "hunter2"}, nil)
	atTheCut := strings.Repeat("x", maxLineLength/2-6) + "hunter2" + strings.Repeat("x", maxLineLength)
	if got, _ := forOwner(atTheCut, Facts{Secrets: usual}); strings.Contains(got, "hunter") {
		t.Errorf("a part of a secret is left in %q", got)
	}
}
