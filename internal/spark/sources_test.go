package spark

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func TestPathsAreResolvedAsTheKernelDoes(t *testing.T) {
	g := newGateway(t)
	g.touch("real/job/app.py", "real/conf/app.conf", "conf/app.conf")
	g.must(os.Symlink("real/job", "current"))
	g.sets(g.job("--files current/../conf/app.conf#./b.conf app.py"), "spark.yarn.dist.files=file://@/real/conf/app.conf#b.conf")
	t.Chdir(g.path("current"))
	g.sets(g.job("--files ../conf/app.conf app.py"), "spark.yarn.dist.files=file://@/real/conf/app.conf")
	home, err := FindHome(t.Context(), Env{"SPARK_HOME": "../spark"})
	g.must(err)
	g.equal("home", home, "@/real/spark")
}

func TestPipedSettingsAreRefused(t *testing.T) {
	g := newGateway(t)
	g.must(syscall.Mkfifo("pipe", 0o600))
	g.refuses("--properties-file pipe app.jar", "write the settings to a file")
	g.refuses("--extra-properties-file pipe app.jar", "write the settings to a file")
	g.job("--properties-file /dev/null app.jar")
}

func TestShimNeverLeadsToItself(t *testing.T) {
	g := newGateway(t)
	g.must(os.Symlink("spark", "opt"))
	g.must(MakeShim("shim", g.path("opt"), "true"))
	g.must(os.Remove("opt"))
	g.must(os.Symlink("shim", "opt"))
	g.equal("stock", followLinks(SubmitScript(g.path("opt"))), "@/spark/bin/spark-submit")
	g.must(CheckStock(g.path("opt")))

	g.must(os.Rename("spark", "moved"))
	g.must(os.Symlink("shim", "spark"))
	g.holds(fmt.Sprint(CheckStock(g.path("shim"))), "leads back to a shim")
	output, _ := exec.CommandContext(t.Context(), "sh", "shim/bin/spark-submit").CombinedOutput()
	g.holds(string(output), "@/spark leads back to a shim")
}

func TestSiteFoldersAreAClassPathWithTheJobsVariables(t *testing.T) {
	g := newGateway(t)
	g.site("owner", "${env.TEAM}")
	g.touch("hive/hive-site.xml")
	g.env["HADOOP_CONF_DIR"], g.env["YARN_CONF_DIR"], g.env["TEAM"] = "hive:site:", "stale", "maps"
	job := g.job("app.jar")
	owner, err := job.Hadoop.Get("owner")
	g.must(err)
	g.equal("owner", owner, "maps")
	g.stage(job)
	g.env["HADOOP_CONF_DIR"] = "gone:hive"
	g.refuses("app.jar", "site folder gone")
}

func TestJVMOptionsAreTheWeakestSettings(t *testing.T) {
	g := newGateway(t)
	g.write("spark/conf/spark-defaults.conf", "spark.b file")
	g.env["JAVA_TOOL_OPTIONS"] = "-Dspark.c=tool -Dspark.d=tool"
	g.env["SPARK_SUBMIT_OPTS"] = `-Dspark.a=opts -Dspark.b=opts "-Dspark.c=x y" -Dspark.app.name=opts -Dother=1`
	g.sets(g.job("--conf spark.a=conf app.py"), "spark.a=conf", "spark.b=file", "spark.c=x y", "spark.d=tool", "spark.app.name=app.py", "other")
}

func TestNoFileStopsAJobThatIsSparks(t *testing.T) {
	g := newGateway(t)
	g.write("spark/conf/spark-defaults.conf", "spark.a \xff")
	g.refuses("app.jar", "spark-defaults.conf")
	for _, flags := range []string{"--master local", "--master k8s://x", "--conf spark.bobbin.enabled=false"} {
		g.handsOver(flags + " app.jar")
		line, err := ParseCommandLine(splitWords(flags + " app.jar"))
		g.must(err)
		caller, err := ReadCaller(t.Context(), line.Request, g.env)
		g.must(err)
		g.equal(flags, []bool{caller.RunsHere, caller.OnYARN, LeftToSpark(line.Request)}, "[false false true]")
	}
}

func TestSparkEnvComplaintsAreShown(t *testing.T) {
	g := newGateway(t)
	g.write("spark/conf/spark-env.sh", "no-such-command")
	file, err := os.Create("stderr")
	g.must(err)
	defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
	os.Stderr = file
	_, err = g.env.WithSparkEnv(t.Context())
	g.must(err)
	g.must(file.Close())
	g.holds(g.read(os.DirFS("."), "stderr"), "no-such-command")
}

func TestSlipsAreNamed(t *testing.T) {
	g := newGateway(t)
	g.touch("a.zip")
	g.refuses("--files a.zip --archives a.zip app.jar", "both as a file and as an archive")
	g.refuses("--executor-memory 2 app.jar", "spark.executor.memory", "2 MiB", "2g")
	g.refuses("--driver-memory 449m app.jar", "spark.driver.memory", "450m")
	g.refuses("--master= app.jar", "add --master yarn")
	g.job("--executor-memory 450m app.jar")
	g.job("--driver-memory 64m --conf spark.testing.reservedMemory=0 app.jar")
}
