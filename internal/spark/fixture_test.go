package spark

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/internal/filesystem"
)

// gateway is a user's machine with a Spark made of tiny jars, and a site whose file system is the local one.
// Its folder is the working directory.
type gateway struct {
	*testing.T
	dir string
	env Env
}

func newGateway(t *testing.T) *gateway {
	t.Helper()
	g := &gateway{T: t, dir: t.TempDir()}
	t.Chdir(g.dir)
	g.env = Env{"HADOOP_CONF_DIR": g.path("site"), "PATH": os.Getenv("PATH"), "HOME": g.path("home"), "USER": "ada"}
	g.install("4.1.2")
	g.site()
	g.write("app.jar", g.zip("META-INF/MANIFEST.MF", "Manifest-Version: 1.0\r\nMain-Class: org.example.Main\r\n\r\n"))
	g.touch("app.py")
	return g
}

func (g *gateway) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g *gateway) path(name string) string { return filepath.Join(g.dir, name) }

// expand fills in the folder for each @.
func (g *gateway) expand(text string) string { return strings.ReplaceAll(text, "@", g.dir) }

func (g *gateway) write(name, content string) {
	g.Helper()
	g.must(os.MkdirAll(filepath.Dir(g.path(name)), 0o755))
	g.must(os.WriteFile(g.path(name), []byte(content), 0o755))
}

// touch makes files that each hold their own name.
func (g *gateway) touch(names ...string) {
	g.Helper()
	for _, name := range names {
		g.write(name, name)
	}
}

// zip returns an archive of names and contents, given in turn.
func (g *gateway) zip(entries ...string) string {
	g.Helper()
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for entry := range slices.Chunk(entries, 2) {
		file, err := archive.Create(entry[0])
		g.must(err)
		_, err = file.Write([]byte(entry[1]))
		g.must(err)
	}
	g.must(archive.Close())
	return buffer.String()
}

// install puts a Spark of that version into the folder spark.
func (g *gateway) install(version string) {
	g.Helper()
	g.must(os.RemoveAll(g.path("spark/jars")))
	for _, jar := range []string{"spark-core_2.13-" + version, "spark-yarn_2.13-" + version, "hadoop-client-api-3.4.2"} {
		g.write("spark/jars/"+jar+".jar", g.zip("name", jar))
	}
	g.touch("spark/python/lib/pyspark.zip", "spark/python/lib/py4j-0.10-src.zip", "spark/bin/spark-submit")
	g.env["SPARK_HOME"] = g.path("spark")
}

// site writes core-site.xml from keys and values, given in turn.
func (g *gateway) site(properties ...string) {
	g.Helper()
	text := "<configuration>"
	for property := range slices.Chunk(properties, 2) {
		text += "<property><name>" + property[0] + "</name><value>" + property[1] + "</value></property>"
	}
	g.write("site/core-site.xml", text+"</configuration>")
	g.write("site/yarn-site.xml", "<configuration/>")
}

// try takes a cluster-mode command line as far as can be without a cluster.
func (g *gateway) try(line string) (*Job, error) {
	parsed, err := ParseCommandLine(splitWords(g.expand("--master yarn --deploy-mode cluster " + line)))
	if err != nil {
		return nil, err
	}
	return g.found(NewJob(g.Context(), parsed.Request, g.env))
}

// tryClient is try for a running driver's settings, given as key=value.
func (g *gateway) tryClient(settings ...string) (*Job, error) {
	live := Settings{"spark.master": "yarn", "spark.driver.host": "gateway.example"}
	for _, setting := range settings {
		key, value, _ := strings.Cut(g.expand(setting), "=")
		live[key] = value
	}
	return g.found(NewClientJob(g.Context(), live, g.env))
}

func (g *gateway) found(job *Job, err error) (*Job, error) {
	if err != nil {
		return nil, err
	}
	return job, job.FindFiles(g.Context(), g.fileSystems(job))
}

func (g *gateway) fileSystems(job *Job) *filesystem.Set {
	set := filesystem.NewSet(job.Hadoop, filesystem.Options{User: "ada"})
	g.Cleanup(func() { _ = set.Close() })
	return set
}

func (g *gateway) job(line string) *Job {
	g.Helper()
	job, err := g.try(line)
	g.must(err)
	return job
}

// refuses checks that a command line is refused, and not handed over, with a message that holds all parts.
func (g *gateway) refuses(line string, parts ...string) {
	g.Helper()
	_, err := g.try(line)
	if _, handedOver := errors.AsType[*HandoverError](err); err == nil || handedOver {
		g.Errorf("%s: got %v, want a refusal", line, err)
		return
	}
	g.holds(err.Error(), parts...)
}

func (g *gateway) holds(text string, parts ...string) {
	g.Helper()
	for _, part := range parts {
		if !strings.Contains(text, g.expand(part)) {
			g.Errorf("%q lacks %q", text, g.expand(part))
		}
	}
}
