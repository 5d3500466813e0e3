//go:build integration

package e2e_test

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/test/support/testenv"
	"github.com/bobbin/bobbin/test/support/vendorsite"
	"github.com/bobbin/bobbin/yarn"
)

// Each site runs a Java job in one deploy mode and a Python job in the other. `make vendors` runs the rest.
func TestJobsOnVendorsSites(t *testing.T) {
	testenv.Long(t)
	onVendorsSites(t, func(turn int) []string { return [][]string{{"java"}, {"python"}}[turn] })
}

// onVendorsSites runs jobs through a shim, which write and read a table in Hive's own metastore. Stock Spark passes too,
// with the flag -stock. languages gets 0 for one deploy mode and 1 for the other, and the next site has them the other way round.
func onVendorsSites(t *testing.T, languages func(turn int) []string) {
	t.Parallel()
	dir, homes := t.TempDir(), testenv.SparkHomes(t)
	cluster := string(startDaemons(t, "shuffle", 1, "yarn.nodemanager.admin-env=MALLOC_ARENA_MAX=4,HADOOP_COMMON_HOME="+vendorsite.HadoopOnNodes(dir)))
	shared := newSite(t, cluster, homes[len(homes)-1])
	jars, classes := filepath.Join(shared.spark, "jars", "*"), filepath.Join(shared.dir, "classes")
	shared.start("javac", "-J-XX:TieredStopAtLevel=1", "--release", "8", "-proc:none", "-d", classes, "-cp", jars,
		shared.testdata("Tables.java"), shared.testdata("Script.java"), shared.testdata("Warehouse.java")).exits(0)
	jar := shared.file("tables.jar", zipOf(t, "Tables.class", shared.mustRead(filepath.Join(classes, "Tables.class")),
		"Script.class", shared.mustRead(filepath.Join(classes, "Script.class"))))
	warehouse := shared.dataFolder("readme", "")
	metastore := shared.start("java", "-XX:TieredStopAtLevel=1", "-cp", classes+":"+filepath.Join(cluster, "conf")+":"+jars, "Warehouse", warehouse.String())
	metastore.await("the metastore listens", func() bool { return strings.Contains(metastore.stdout(), "\n") })
	address, _, _ := strings.Cut(metastore.stdout(), "\n")
	host, err := exec.Command("hostname", "-f").Output()
	must(t, err)

	for i, v := range vendorsite.All {
		t.Run(v.Name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, cluster, shared.spark)
			s.install(v, vendorsite.Surroundings{
				Dir: dir, SiteDir: filepath.Join(cluster, "conf"), Data: warehouse.String(), Metastore: address,
				Defaults: s.mustRead(filepath.Join(s.dir, "conf/spark-defaults.conf")),
			})
			bin := filepath.Join(s.spark, "bin")
			if !*stock {
				bin = filepath.Join(s.shim(), "bin")
			}
			for j, mode := range []string{"cluster", "client"} {
				for _, language := range languages((i + j) % 2) {
					t.Run(mode+"-"+language, func(t *testing.T) {
						own := *s
						own.T = t
						table := fmt.Sprintf("mill.%s_%d_%d", language, i, j)
						checkTableJob(v, own.tableJob(bin, jar, language, mode, table), mode, strings.TrimSpace(string(host)))
					})
				}
			}
		})
	}
}

// tableJob starts the scripts in bin as a user of that language would.
func (s *site) tableJob(bin, jar, language, mode, table string) *command {
	start := func(script string, args ...string) *command {
		return s.start(filepath.Join(bin, script), append([]string{"--master", "yarn", "--deploy-mode", mode, "--conf", "spark.test.table=" + table}, args...)...)
	}
	switch language + " " + mode {
	case "python cluster":
		return start("spark-submit", s.testdata("tables.py"))
	case "python client": // this script reads spark-env.sh before it looks for spark-submit
		job := start("pyspark")
		_, err := io.WriteString(job.stdin, s.mustRead(s.testdata("tables.py")))
		must(s.T, err)
		must(s.T, job.stdin.Close())
		return job
	case "sql cluster": // Spark refuses spark-sql in this mode
		return start("spark-submit", "--files", s.testdata("tables.sql"), "--class", "Script", jar, "tables.sql")
	case "sql client":
		return start("spark-sql", "-f", s.testdata("tables.sql"))
	}
	return start("spark-submit", "--class", "Tables", jar)
}

// checkTableJob waits for a tableJob, whose node is host.
func checkTableJob(v vendorsite.Vendor, job *command, mode, host string) {
	job.exits(0).finds("sum", "4950")
	if got := strings.Contains(job.finding("executor-CLASSPATH"), vendorsite.MapReduceJars); got != v.WithoutHadoop {
		job.Errorf("in %s mode the executor has Hadoop's class path: %v", mode, got)
	}
	if strings.Contains(v.Defaults, "SPARK_PUBLIC_DNS") {
		job.finds("executor-SPARK_PUBLIC_DNS", host)
		if mode == "cluster" {
			job.finds("driver-SPARK_PUBLIC_DNS", host)
		}
	}
	id, err := yarn.ParseApplicationID(job.finding("application")) // stock's shell does not log it
	must(job.T, err)
	app := application{job.site, id}
	app.leavesNothing(yarn.StatusSucceeded)
	native := app.logPath(1, "am.log") != ""
	if mode == "client" {
		native = strings.Contains(job.stderr(), "bobbin: submitted ")
	}
	if native == *stock {
		job.Errorf("the job in %s mode was Bobbin's: %v", mode, native)
	}
	for line := range strings.Lines(job.stderr()) {
		if strings.Contains(line, "warning: ") && !strings.Contains(line, "spark.yarn.am.extraLibraryPath") {
			job.Errorf("the job in %s mode got a warning that docs/sites.md does not foretell: %s", mode, line)
		}
	}
}
