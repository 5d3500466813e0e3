//go:build integration

package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bobbin/bobbin/internal/spark"
	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/yarn"
)

func TestClassArchives(t *testing.T) {
	s := newest(t)
	// Archives are kept by the JVM's path, so with a new one there is none yet.
	java, cache := filepath.Join(s.dir, "java"), filepath.Join(s.dir, "cache")
	must(t, os.Symlink(os.Getenv("JAVA_HOME"), java))
	s.env = append(s.env, "XDG_CACHE_HOME="+cache)
	classes, jar := filepath.Join(s.dir, "classes"), filepath.Join(s.dir, "lookups.jar")
	must(t, runQuietly(exec.Command("javac", "-J-XX:TieredStopAtLevel=1", "--release", "8", "-proc:none", "-d", classes,
		"-cp", filepath.Join(s.spark, "jars", "*"), "testdata/Lookups.java")))
	must(t, runQuietly(exec.Command("jar", "cfe", jar, "Lookups", "-C", classes, ".")))
	contested, localLog := s.file("conf/parquet.thrift", "the user's own"), filepath.Join(s.dir, "driver-classes")

	run := func(mode string) *command {
		const logClasses = "extraJavaOptions=-Xlog:class+load:file="
		driverLog := map[string]string{"client": localLog, "cluster": "<LOG_DIR>/classes"}[mode]
		job := s.submit(mode, slices.Concat(conf(
			"spark.bobbin.classArchives=true", "spark.yarn.appMasterEnv.JAVA_HOME="+java, "spark.executorEnv.JAVA_HOME="+java,
			"spark.driver."+logClasses+driverLog, "spark.executor."+logClasses+"<LOG_DIR>/classes",
		), []string{"--files", contested, jar})...).exits(0)
		// As under stock Spark, the first folder is the root, and its file wins. The JVMs add nothing to the output.
		for _, m := range regexp.MustCompile(`(?m)^(?:driver|executor) (\S+) (\S+)$|^.+$`).FindAllStringSubmatch(job.driverOutput(), -1) {
			if !strings.HasPrefix(m[1], "file:") || m[2] != m[1]+"parquet.thrift" {
				t.Errorf("in %s mode the driver printed %q", mode, m[0])
			}
		}
		s.contains("the driver's output", job.driverOutput(), "driver file:", "executor file:")
		if output := job.application().log(2, "stdout"); output != "" {
			t.Errorf("in %s mode the executor printed %q", mode, output)
		}
		return job
	}
	wantArchive := func(who, log string, want bool) {
		t.Helper()
		archived, all := strings.Count(log, "source: shared objects file"), strings.Count(log, "source: ")
		t.Logf("%s took %d of its %d classes from an archive", who, archived, all)
		if all == 0 || strings.Contains(log, "org.apache.spark.SparkEnv source: shared objects file") != want || want && archived < all*3/4 {
			t.Errorf("%s: want the archive to be used: %t", who, want)
		}
	}

	first := run("client")
	wantArchive("the first driver", contentOf(localLog), false)
	wantArchive("the first executor", first.application().log(2, "classes"), false)
	training := s.awaitTraining(first.application().id, cache)
	if strings.Contains(first.stdout()+first.stderr(), training.ID.String()) || training.FinalStatus != yarn.StatusSucceeded {
		t.Errorf("the training %v was mentioned to the user, or ended as %v: %s", training.ID, training.FinalStatus, training.Diagnostics)
	}

	inCluster := run("cluster").application()
	wantArchive("the cluster-mode driver", inCluster.log(1, "classes"), true)
	wantArchive("its executor", inCluster.log(2, "classes"), true)

	asClient := run("client").application()
	wantArchive("the client-mode driver", contentOf(localLog), true)
	wantArchive("its executor", asClient.log(2, "classes"), true)
	s.awaitTraining(first.application().id, cache) // there is still only one
}

// awaitTraining waits for the one training that follows an application, and for that of the client-mode driver.
// Both give way to all other work, so they get longer than other things do.
func (s *site) awaitTraining(after yarn.ApplicationID, cache string) yarn.Report {
	s.Helper()
	for deadline, ticks := time.Now().Add(15*time.Minute), time.Tick(200*time.Millisecond); ; <-ticks {
		trainings, err := s.rm.List(s.Context(), rmclient.Filter{Types: []string{spark.TrainingType}})
		must(s.T, err)
		trainings = slices.DeleteFunc(trainings, func(training yarn.Report) bool { return training.ID.Compare(after) < 0 })
		local, _ := filepath.Glob(filepath.Join(cache, "bobbin", "classes", "*", "classes.jsa"))
		switch {
		case len(trainings) > 1:
			s.Fatalf("there are %d trainings, want 1", len(trainings))
		case len(trainings) == 1 && trainings[0].State.Ended() && len(local) == 1:
			return trainings[0]
		case time.Now().After(deadline):
			s.Fatalf("the trainings are %+v, and the client has the archives %q", trainings, local)
		}
	}
}
