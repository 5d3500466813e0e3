package cds

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/spark/container"
)

// Obstacle gives all reasons why no container of a job can have an archive, each with what to change. It returns "" if
// some can, provided that the nodes' Java is new enough and the cache has room. zipped says
// that Spark's jars are shipped in one zip, and stagingDir is a URL.
func Obstacle(job conf.Spec, zipped bool, stagingDir string) string {
	r := job.Reader()
	var all obstacles
	if job.ClientMode || !mayUseArchive(r, "driver") {
		all = roleObstacles(r, "executor")
	}
	all.add(!job.Release.AtLeast(3, 3), "Spark %s is too old for one (use 3.3 or later)", job.Release.Version)
	// Only jars that come in a zip have the same times on every node.
	all.add(!zipped, "spark.yarn.jars is set (leave it out, or name a zip of the jars in spark.yarn.archive)")
	// Local staging is that of a cluster which will not last.
	all.add(strings.HasPrefix(stagingDir, "file:"), "the staging folder is on a local disk (set spark.yarn.stagingDir to HDFS)")
	return strings.Join(all, ", and ")
}

type obstacles []string

func (o *obstacles) add(applies bool, format string, args ...any) {
	if applies {
		*o = append(*o, fmt.Sprintf(format, args...))
	}
}

// mayUseArchive reports whether the settings let a role's JVM in a container have an archive.
func mayUseArchive(r *conf.Reader, role string) bool { return len(roleObstacles(r, role)) == 0 }

func roleObstacles(r *conf.Reader, role string) (all obstacles) {
	javaHome, javaHomeKey := archiveJavaHome(r), container.EnvPrefix(role)+"JAVA_HOME"
	all.add(!r.Bool(conf.KeyClassArchives, true), "%s is false (leave it out)", conf.KeyClassArchives)
	all.add(r.Mebibytes("spark."+role+".memory", 0) >= container.LargeHeapMB, "spark.%s.memory is too large (keep it below %d MB)", role, container.LargeHeapMB)
	// The nodes' JVM is known by its path.
	all.add(javaHome != "" && !path.IsAbs(javaHome), "the JVM is shipped with the job (name one that is on the nodes in spark.executorEnv.JAVA_HOME)")
	all.add(r.Text(javaHomeKey) != javaHome, "%s is not the executors' JAVA_HOME (give both the same)", javaHomeKey)
	all.add(len(container.ExtraClassPath(r, role)) > 0, "spark.%s.extraClassPath is set (give its jars with --jars, and its folders' files with --files)", role)
	all.add(r.Bool("spark.yarn.user.classpath.first", false), "spark.yarn.user.classpath.first is true (use spark.%s.userClassPathFirst)", role)
	for _, option := range slices.Concat(container.JavaOptions(r, role), conf.Env(r.Settings.WithPrefix(container.EnvPrefix(role))).JavaOptions()) {
		name, _, _ := strings.Cut(option, "=") // the value may be a secret
		all.add(!optionsAllowArchive([]string{option}), "the %s's JVM has the option %s (leave it out)", role, name)
	}
	return all
}
