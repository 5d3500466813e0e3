package spark

import (
	"fmt"
	"strings"
	"testing"
)

func TestSparkEnvScript(t *testing.T) {
	g := newGateway(t)
	g.env["PYTHONHASHSEED"] = "random"
	const script = "echo noise\nHADOOP_CONF_DIR=$SPARK_HOME/site\nexport TEXT='a\nb'\nfalse\n"
	for name, text := range map[string]string{"clean": script, "from Windows": "\ufeff" + strings.ReplaceAll(script, "\n", "\r\n")} {
		g.write("spark/conf/spark-env.sh", text)
		env, err := g.env.WithSparkEnv(t.Context())
		g.must(err)
		g.equal(name, fmt.Sprintf("%s %q %s", env["HADOOP_CONF_DIR"], env["TEXT"], env.hashSeed()), `@/spark/site "a\nb" 0`)
	}

	g.write("spark/conf/spark-env.sh", "COUNT=x$COUNT; PYTHONHASHSEED=7")
	env, err := g.env.WithSparkEnv(t.Context())
	g.must(err)
	env, err = env.WithSparkEnv(t.Context())
	g.must(err)
	g.equal("run once", env["COUNT"]+env.hashSeed(), "x7")

	for text, want := range map[string]string{"exit 0": "it ends the shell", "echo no licence >&2; exit 3": "no licence"} {
		g.write("spark/conf/spark-env.sh", text)
		_, err := g.env.WithSparkEnv(t.Context())
		g.holds(fmt.Sprint(err), "@/spark/conf/spark-env.sh", want)
	}
}

func TestInstalledPysparkIsSparkHome(t *testing.T) {
	g := newGateway(t)
	g.write("python", "#!/bin/sh\necho "+g.path("spark"))
	g.write("spark/conf/spark-env.sh", "HADOOP_CONF_DIR=$SPARK_HOME/site")
	g.env["SPARK_HOME"], g.env["PYSPARK_PYTHON"], g.env["PYSPARK_DRIVER_PYTHON"] = "", "./shipped/bin/python", g.path("python")
	env, err := g.env.WithSparkEnv(t.Context())
	g.must(err)
	g.equal("found", env["SPARK_HOME"]+" "+env["HADOOP_CONF_DIR"], "@/spark @/spark/site")
	g.equal("the caller's", g.env["SPARK_HOME"], "")

	t.Setenv("PATH", g.path("nowhere"))
	delete(g.env, "PYSPARK_DRIVER_PYTHON")
	_, err = g.env.WithSparkEnv(t.Context())
	g.must(err)
	g.refuses("app.jar", "no Spark was found")
}
