package plan

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/bobbin/bobbin/internal/spark/conf"
)

func TestSettingsFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "spark.executor.memory 4g\nspark.app.name café 日本\nspark.yarn.tags a,b\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	g := newGateway(t)
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"byte-order mark": "\ufeff" + clean,
		"UTF-16":          string(wide),
		"no last newline": strings.TrimSpace(clean),
		"trailing blanks": strings.ReplaceAll(clean, "\n", " \t\n"),
		"separators":      "\tspark.executor.memory\t=\t4G\n  spark.app.name:café 日本\nspark.yarn.tags=a, b\n",
		"continuation":    "spark.executor.memory \\\r\n  4096m\nspark.app.name caf\\u00e9 \\\n\t日本\nspark.yarn.tags a,\\\n  b\n",
		"comments":        "# spark.executor.memory 1g\n! née\n\n" + clean + "#",
	} {
		g.Write("job.conf", text)
		job := g.job("--properties-file job.conf app.jar")
		submission := job.described()
		g.Equal(name, fmt.Sprintf("%d %s %q %q", job.Spec.Reader().Mebibytes("spark.executor.memory", 0), submission.Name, submission.Tags, job.Warnings),
			`4096 café 日本 ["a" "b"] []`)
	}
}

func TestComplaintsNameTheFileAndLine(t *testing.T) {
	g := newGateway(t)
	for text, want := range map[string]string{
		"spark.executor.memory 1g\r\n\r\nspark.executor.memory=4 g\r\n":                `job.conf:3: spark.executor.memory is "4 g", but must be a size`,
		"\ufeffspark.executor.cores 2 # for now":                                       `job.conf:1: spark.executor.cores is "2 # for now", but must be a whole number, 1 or more; a comment needs`,
		"spark.executor.memoryOverhead.x 1\nspark.yarn.executor.memoryOverhead \"1g\"": "job.conf:2: spark.yarn.executor.memoryOverhead",
		"\nspark.bobbin.kye 1":        `job.conf:2: "spark.bobbin.kye"`,
		"#\nspark.app.name caf\xe9\n": "job.conf:2:",
	} {
		g.Write("job.conf", text)
		g.Refuses("--properties-file job.conf app.jar", want)
	}
	g.Write("job.conf", "spark.files app.py#alias\nspark.app.name report # nightly")
	g.Equal("a comment after text", g.job("--properties-file job.conf app.jar").Warnings,
		"[job.conf:2: the # and what follows are part of spark.app.name; a comment needs a line of its own]")

	g.Write("job.conf", "spark.executor.cores 2")
	if _, err := g.Try("--properties-file job.conf --executor-cores two app.jar"); err == nil || strings.Contains(err.Error(), "job.conf") {
		t.Errorf("got %v, want a complaint that does not blame the file", err)
	}
}

func TestRefusedJobs(t *testing.T) {
	g := newGateway(t)
	for line, want := range map[string]string{
		"spark-shell": "a shell cannot run in cluster mode",
		"--class org.apache.spark.sql.hive.thriftserver.SparkSQLCLIDriver spark-internal": "use --deploy-mode client",
		"spark-internal":                                           "give one with --class",
		"'a\x00b' 'c\x00'":                                         "NUL",
		"-c spark.executorEnv.a.b=1 app.jar":                       `"spark.executorEnv.a.b"`,
		"-c spark.yarn.appMasterEnv.a-b=1 app.jar":                 `"spark.yarn.appMasterEnv.a-b"`,
		"-c spark.executor.extraJavaOptions=-Dspark.a=1 app.jar":   "-Dspark",
		"--driver-java-options -Xmx2g app.jar":                     "use spark.driver.memory",
		"--driver-memory 100k app.jar":                             "less than 1m",
		"-c spark.memory.offHeap.enabled=true app.jar":             "spark.memory.offHeap.size",
		"-c spark.yarn.submit.waitAppCompletion=no app.jar":        "true or false",
		"-c spark.yarn.executor.resource.memory.amount=1g app.jar": "use spark.executor.memory",
		"-c spark.yarn.executor.resource.card=1 app.jar":           "must end in .amount",
	} {
		g.Refuses(line, want)
	}
	g.Install("3.1.3")
	g.Refuses("app.jar", "this is Spark 3.1.3")
	g.Install("3.5.5")
	delete(g.Env, "HADOOP_CONF_DIR")
	g.Refuses("app.jar", "set HADOOP_CONF_DIR or YARN_CONF_DIR")
}

func TestJobsThatFallBack(t *testing.T) {
	g := newGateway(t)
	g.Touch("libs/a.jar")
	for line, want := range map[string]string{
		"--master local[2] app.jar":             `"local[2]"`,
		"--remote sc://localhost app.py":        "Spark Connect",
		"-c spark.bobbin.enabled=false app.jar": "spark.bobbin.enabled",
		"app.R":                                 "R application",
		"-c spark.yarn.dist.files=libs app.jar": "the folder @/libs",
		"-c spark.yarn.archive=libs/ app.jar":   "the folder @/libs",
		"--class org.apache.spark.sql.connect.service.SparkConnectServer spark-internal": "Connect server",
	} {
		g.FallsBack(line, want)
	}
	g.job("-c spark.launcher.port=1 -c spark.launcher.secret=s app.jar")
}

func TestRedacted(t *testing.T) {
	g := newGateway(t)
	g.Write("job.conf", "spark.url jdbc:x://ada:hunter2@db/a")
	shown := func(line string) string { return strings.Join(Redacted(g.job(line+" app.jar").Spec), "\n") }
	text := shown("-c spark.db.Password=hunter2 -c spark.opts=-Dtoken=hunter2 --properties-file job.conf -c spark.open=sesame")
	g.Holds(text, "spark.db.Password=(redacted)", "spark.url=jdbc:x://ada:(redacted)", "spark.open=sesame")
	text += shown("-c spark.redaction.regex=pin -c spark.pin=hunter2")
	text += shown("-c spark.redaction.regex=(?<=a)b -c spark.any=hunter2")
	if strings.Contains(text, "hunter2") {
		t.Errorf("a secret shows in:\n%s", text)
	}
}

func TestSlipsAreNamed(t *testing.T) {
	g := newGateway(t)
	g.Touch("a.zip")
	g.Refuses("--files a.zip --archives a.zip app.jar", "both as a file and as an archive")
	g.Refuses("--executor-memory 2 app.jar", "spark.executor.memory", "2 MiB", "2g")
	g.Refuses("--driver-memory 449m app.jar", "spark.driver.memory", "450m")
	g.Refuses("--master= app.jar", "add --master yarn")
	g.job("--executor-memory 450m app.jar")
	g.job("--driver-memory 64m --conf spark.testing.reservedMemory=0 app.jar")
}

func TestWatchingIsAPromiseOnlyWhereTheJobAsksForIt(t *testing.T) {
	g := newGateway(t)
	const keyStartTimeout, keyKillOnExit = "spark.bobbin.startTimeout", "spark.bobbin.killOnExit"
	const noWait = "-c " + conf.KeyWait + "=false "
	g.Refuses("--kill-on-exit "+noWait+"app.jar", "need a submitter that waits")
	g.Refuses("--start-timeout 1min app.R", keyStartTimeout, "cannot be honoured")
	g.Refuses("--key k -c spark.bobbin.enabled=false app.jar", conf.KeyRunKey, "cannot be honoured")

	g.Write("spark/conf/spark-defaults.conf", keyKillOnExit+" true\n"+keyStartTimeout+" 1min")
	g.FallsBack("app.R", "R application")
	g.FallsBack("-c spark.bobbin.enabled=false app.jar", "enabled is false")
	job := g.job(noWait + "app.jar")
	g.Holds(strings.Join(job.Warnings, "\n"), keyKillOnExit+" does not apply")
	g.Equal("the grace period of a job that nobody waits for", job.Supervision.KillAfter, "0s")
}
