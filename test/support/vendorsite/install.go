package vendorsite

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// MapReduceJars is on a class path only if mapred-site.xml was read.
const MapReduceJars = "/opt/map-reduce/*"

// HadoopOnNodes is the HADOOP_COMMON_HOME of nodes whose vendors are installed below dir. It is a link into Cloudera's parcel.
func HadoopOnNodes(dir string) string { return filepath.Join(dir, "cloudera", "hadoop") }

// SiteXML returns a site file with one property.
func SiteXML(key, value string) string {
	return "<configuration><property><name>" + key + "</name><value>" + value + "</value></property></configuration>"
}

// Surroundings are what a vendor's installation is fitted into.
type Surroundings struct {
	// Dir holds the vendors' folders, and SiteDir the cluster's site files.
	Dir, SiteDir string
	// Data and Metastore are URLs, and Defaults go before the vendor's own.
	Data, Metastore, Defaults string
}

// Install lays the vendor out with links into Apache's Spark. It returns the submitting machine's SPARK_HOME, which leads to all else.
func (v Vendor) Install(spark string, in Surroundings) (home string, err error) {
	root := filepath.Join(in.Dir, v.Name)
	places := strings.NewReplacer("@root", root, "@data", in.Data)
	confDir := filepath.Join(root, "etc/spark/conf")
	err = errors.Join(
		write(filepath.Join(confDir, "spark-env.sh"), places.Replace(v.sparkEnv)),
		write(filepath.Join(confDir, "spark-defaults.conf"), in.Defaults+places.Replace(v.Defaults)+"spark.sql.catalogImplementation hive\n"),
		os.CopyFS(filepath.Join(root, v.siteDir), os.DirFS(in.SiteDir)),
		write(filepath.Join(root, v.siteDir, "mapred-site.xml"), SiteXML("mapreduce.application.classpath", "$PWD/first,"+MapReduceJars)),
		write(filepath.Join(root, v.hiveDir, "hive-site.xml"), SiteXML("hive.metastore.uris", in.Metastore)),
		link(filepath.Join(root, v.homes[len(v.homes)-1], "../hadoop"), filepath.Join(root, "hadoop")),
	)
	for _, home := range v.homes {
		err = errors.Join(err, link(confDir, filepath.Join(root, home, "conf")), v.fill(filepath.Join(root, home), spark))
	}
	return filepath.Join(root, v.homes[0]), err
}

// fill gives one of the vendor's homes its scripts and jars.
func (v Vendor) fill(home, spark string) error {
	jars, err := filepath.Glob(filepath.Join(spark, "jars", "*.jar"))
	for name, original := range map[string]string{"bin": "bin", "python/lib": "python/lib", "python/pyspark": "."} {
		err = errors.Join(err, link(filepath.Join(spark, original), filepath.Join(home, name)))
	}
	for _, jar := range jars {
		name, folder := filepath.Base(jar), "jars"
		for prefix, elsewhere := range v.moved {
			if strings.HasPrefix(name, prefix) {
				folder = elsewhere
			}
		}
		place := link
		if v.WithoutHadoop && strings.HasPrefix(name, "spark-yarn_") {
			place = copyAsBuiltWithoutHadoop
		}
		err = errors.Join(err, place(jar, filepath.Join(home, folder, name)))
	}
	return err
}

// copyAsBuiltWithoutHadoop gives Spark's YARN jar the note that such a build leaves in it.
func copyAsBuiltWithoutHadoop(jar, name string) error {
	const note = "org/apache/spark/deploy/yarn/config.properties"
	original, err := zip.OpenReader(jar)
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()
	var buffer bytes.Buffer
	changed := zip.NewWriter(&buffer)
	for _, entry := range original.File {
		if entry.Name != note && !entry.FileInfo().IsDir() {
			err = errors.Join(err, changed.Copy(entry))
		}
	}
	entry, errNote := changed.Create(note)
	if errNote == nil {
		_, errNote = io.WriteString(entry, "spark.yarn.isHadoopProvided = true\n")
	}
	return errors.Join(err, errNote, changed.Close(), write(name, buffer.String()))
}

func write(name, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644))
}

func link(target, name string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.Symlink(target, name))
}
