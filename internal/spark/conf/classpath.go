package conf

import (
	"path/filepath"
	"slices"

	"github.com/bobbin/bobbin/internal/hadoop/site"
)

// EnvDistClassPath names what a distribution adds to the end of every class path.
const EnvDistClassPath = "SPARK_DIST_CLASSPATH"

// submitterClassPath is that of Spark's own spark-submit, without Spark's jars. Only
// a JVM that is to be the driver has the driver's extra entries.
func (r *Reader) submitterClassPath(clientMode bool) []string {
	var extra string
	if clientMode {
		extra = r.Text("spark.driver.extraClassPath")
	}
	return SplitList(JoinPaths(extra, r.Env.ConfDir(), r.Env["HADOOP_CONF_DIR"], r.Env["YARN_CONF_DIR"], r.Env[EnvDistClassPath]), ":")
}

// ClassPath is the whole of that class path, for a job that has a Site.
func (s Spec) ClassPath() []string {
	return slices.Insert(slices.Clone(s.classPath), slices.Index(s.classPath, s.Env.ConfDir())+1, filepath.Join(filepath.Dir(s.Release.Jars[0]), "*"))
}

// Resource returns the file of that name in the first folder of the submitter's class path that has one, or "".
func (s Spec) Resource(name string) string {
	for _, entry := range s.classPath {
		if file := filepath.Join(entry, name); IsFile(file) {
			return file
		}
	}
	return ""
}

// siteFolders returns the entries of a class path that hold site files. Those in named stay in any case, so that an error can name them.
func siteFolders(classPath, named []string) []string {
	return slices.DeleteFunc(slices.Clone(classPath), func(entry string) bool {
		return !slices.Contains(named, entry) && !site.HasFiles(entry)
	})
}
