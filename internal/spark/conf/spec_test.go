package conf_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/bobbin/bobbin/internal/session"
	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/store/staging"
	"github.com/bobbin/bobbin/test/support/sparktest"
)

func TestPrecedenceOfSettings(t *testing.T) {
	g := sparktest.New(t)
	g.Env["SPARK_DRIVER_MEMORY"] = "5g"
	g.Sets(g.Spec("app.jar"), "spark.driver.memory=5g")
	g.Write("spark/conf/spark-defaults.conf", "spark.driver.memory 4g\nspark.site yes")
	g.Write("job.conf", "spark.driver.memory 3g")
	g.Write("empty.conf", "")
	for line, want := range map[string][]string{
		"":                             {"spark.driver.memory=4g", "spark.site=yes"},
		"--properties-file job.conf":   {"spark.driver.memory=3g", "spark.site"},
		"--properties-file empty.conf": {"spark.driver.memory=5g", "spark.site"},
		"--properties-file job.conf --load-spark-defaults":     {"spark.driver.memory=3g", "spark.site=yes"},
		"--properties-file job.conf -c spark.driver.memory=2g": {"spark.driver.memory=2g"},
		"--driver-memory 1g -c spark.driver.memory=2g":         {"spark.driver.memory=1g"},
	} {
		g.Sets(g.Spec(line+" app.jar"), want...)
	}
	g.Env["SPARK_CONF_DIR"] = g.Path("elsewhere")
	g.Sets(g.Spec("app.jar"), "spark.site")
	g.Refuses("--properties-file nope.conf app.jar", "nope.conf")
}

func TestEMRsOverheadCountsOnItsBuildsAlone(t *testing.T) {
	const emr, factor = "-c spark.yarn.executor.memoryOverheadFactor=", "spark.executor.memoryOverheadFactor"
	g := sparktest.New(t)
	onApache := g.Spec(emr + "0.1875 app.jar")
	g.Sets(onApache, factor)
	g.Holds(fmt.Sprint(onApache.Warnings), "only EMR's builds", factor)

	g.Install("3.5.5-amzn-1")
	onEMR := g.Spec(emr + "0.1875 app.jar")
	g.Sets(onEMR, factor+"=0.1875")
	g.Equal("the warnings", onEMR.Warnings, "[]")
	g.Equal("the value in run keys", onEMR.KeyedSettings()[factor], "")
	g.Sets(g.Spec(emr+"0.1875 -c "+factor+"=0.3 app.jar"), factor+"=0.3")
	g.Sets(g.Spec(emr+"0 -c spark.yarn.executor.memoryOverhead=900 app.jar"), factor)
	g.Refuses(emr+"much app.jar", "spark.yarn.executor.memoryOverheadFactor")
}

func TestDerivedSettings(t *testing.T) {
	g := sparktest.New(t)
	g.Sets(g.Spec("app.jar"), "spark.app.name=app.jar", "spark.yarn.isPython", "spark.yarn.populateHadoopClasspath")
	g.Sets(g.Spec("--class M app.jar"), "spark.app.name=M")
	g.Sets(g.Spec("@/app.py"), "spark.app.name=app.py", "spark.yarn.isPython=true")
	job := g.Spec("-c spark.driver.host=here -c spark.authenticate.secret=s -c other=1 app.jar")
	g.Sets(job, "spark.driver.host", "spark.authenticate.secret", "other")
	g.Holds(fmt.Sprint(job.Warnings), `"other" is left out`)

	g.Must(os.Remove("spark/jars/hadoop-client-api-3.4.2.jar"))
	g.Sets(g.Spec("app.jar"), "spark.yarn.populateHadoopClasspath")
	g.Equal("the value in run keys", g.Spec("app.jar").KeyedSettings()["spark.yarn.populateHadoopClasspath"], "true")
	g.Install("4.1.2")
	for provided, want := range map[string]string{"true": "=true", "false": ""} {
		g.Write("spark/jars/spark-yarn_2.13-4.1.2.jar", g.Zip("org/apache/spark/deploy/yarn/config.properties", "spark.yarn.isHadoopProvided = "+provided+"\n"))
		g.Sets(g.Spec("app.jar"), "spark.yarn.populateHadoopClasspath"+want)
		g.Equal("the value in run keys", g.Spec("app.jar").KeyedSettings()["spark.yarn.populateHadoopClasspath"], "")
		g.Sets(g.Spec("-c spark.yarn.populateHadoopClasspath=false app.jar"), "spark.yarn.populateHadoopClasspath=false")
	}
}

func TestSiteOfAJob(t *testing.T) {
	g := sparktest.New(t)
	get := func(line, key string) string {
		value, err := g.Spec(line + " app.jar").Site.Hadoop.Get(key)
		g.Must(err)
		return value
	}
	g.Site("a", "site")
	g.Equal("the site's", get("", "a"), "site")
	g.Equal("the job's", get("-c spark.hadoop.a=job", "a"), "job")
	g.Write("spark/conf/core-site.xml", "<configuration><property><name>a</name><value>Spark's</value></property></configuration>")
	g.Equal("beside Spark", get("", "a"), "Spark's")
	g.Env["AWS_ACCESS_KEY_ID"] = "id"
	g.Equal("half a key", get("", "fs.s3a.access.key"), "")
	g.Env["AWS_SECRET_ACCESS_KEY"] = "made-up"
	g.Equal("a whole key", get("", "fs.s3a.access.key"), "id")
}

func TestPipedSettingsAreRefused(t *testing.T) {
	g := sparktest.New(t)
	g.Must(syscall.Mkfifo("pipe", 0o600))
	g.Refuses("--properties-file pipe app.jar", "write the settings to a file")
	g.Refuses("--extra-properties-file pipe app.jar", "write the settings to a file")
	g.Spec("--properties-file /dev/null app.jar")
}

func TestJVMOptionsAreTheWeakestSettings(t *testing.T) {
	g := sparktest.New(t)
	g.Write("spark/conf/spark-defaults.conf", "spark.b file")
	g.Env["JAVA_TOOL_OPTIONS"] = "-Dspark.c=tool -Dspark.d=tool"
	g.Env["SPARK_SUBMIT_OPTS"] = `-Dspark.a=opts -Dspark.b=opts "-Dspark.c=x y" -Dspark.app.name=opts -Dother=1`
	g.Sets(g.Spec("--conf spark.a=conf app.py"), "spark.a=conf", "spark.b=file", "spark.c=x y", "spark.d=tool", "spark.app.name=app.py", "other")
}

func TestLoginsThatAreRefused(t *testing.T) {
	g := sparktest.New(t)
	g.Touch("ada.keytab")
	g.Refuses("--principal ada app.jar", "go together")
	g.Refuses("--keytab ada.keytab app.jar", "go together")
	g.Refuses("--principal ada --keytab no.keytab app.jar", "@/no.keytab does not exist")
	g.Refuses("--principal ada --keytab local:@/ada.keytab app.jar", "a file on this machine")
	g.Refuses("--principal ada --keytab ada.keytab --proxy-user bo app.jar", "both a keytab and a proxy user")
	g.Env["HADOOP_PROXY_USER"] = "bo"
	g.Refuses("--principal ada --keytab ada.keytab app.jar", "both a keytab and a proxy user")
	g.Equal("the proxy user", g.Spec("--proxy-user cy app.jar").Site.Identity.ProxyUser, "cy")
}

func TestSiteGivesTheStagingPlace(t *testing.T) {
	g := sparktest.New(t)
	g.Write("spark/conf/spark-defaults.conf", "spark.yarn.stagingDir /stage")
	pool := session.NewPool(session.Output{})
	defer pool.Close()
	g.Env["HADOOP_USER_NAME"] = "ada"
	userDir := func(stagingDir string) string {
		found, err := (&conf.Machine{Env: g.Env}).Site(t.Context(), nil, stagingDir)
		g.Must(err)
		s, err := pool.Open(found, 0)
		g.Must(err)
		dir, err := s.UserDir(t.Context())
		if err != nil {
			return err.Error()
		}
		return staging.Root(dir).Path
	}
	g.Equal("by default", userDir(""), "/stage/ada/.sparkStaging")
	g.Holds(userDir("s3a://bucket/stage"), "nothing is staged by Bobbin", "s3a")
}
