package spark

import (
	"archive/zip"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// release is a Spark distribution, known by its jars.
type release struct {
	major, minor int
	version      string
	scala        string
	jars         []string
}

var (
	coreJarPattern = regexp.MustCompile(`^spark-core_(2\.\d+)-(.*)\.jar$`)
	versionPattern = regexp.MustCompile(`^(\d{1,3})\.(\d{1,3})`)
)

// parseRelease returns a release without its jars.
func parseRelease(version string) (r release, ok bool) {
	m := versionPattern.FindStringSubmatch(version)
	if m == nil {
		return release{}, false
	}
	major, _ := strconv.Atoi(m[1]) // both are at most three digits
	minor, _ := strconv.Atoi(m[2])
	return release{major: major, minor: minor, version: version}, true
}

// findRelease recognises the release by the first core jar among jars.
func findRelease(jars []string) (r release, found bool) {
	for _, jar := range jars {
		if m := coreJarPattern.FindStringSubmatch(filepath.Base(jar)); m != nil {
			r, found = parseRelease(m[2])
			r.scala, r.jars = m[1], jars
			return r, found
		}
	}
	return release{}, false
}

func (r release) atLeast(major, minor int) bool {
	return r.major > major || (r.major == major && r.minor >= minor)
}

// jar returns the first jar whose name has the prefix, or "".
func (r release) jar(prefix string) string {
	i := slices.IndexFunc(r.jars, func(jar string) bool { return strings.HasPrefix(filepath.Base(jar), prefix) })
	if i < 0 {
		return ""
	}
	return r.jars[i]
}

// check refuses a release in which the bridge cannot work.
func (r release) check() error {
	switch {
	case !r.atLeast(3, 2) || r.atLeast(5, 0):
		return fmt.Errorf("this is Spark %s, and Bobbin works with Spark 3.2 to 4.x", r.version)
	case r.jar("spark-yarn_") == "":
		return fmt.Errorf("this Spark %s was built without YARN support (it has no spark-yarn jar); use a build that has it", r.version)
	}
	return nil
}

func (r release) bundlesHadoop() bool {
	return r.jar("hadoop-client-api-") != "" || r.jar("hadoop-common-") != ""
}

// uiFilterClass is the servlet filter that keeps the UI behind YARN's proxy.
func (r release) uiFilterClass() string {
	if r.atLeast(4, 0) {
		return "org.apache.spark.deploy.yarn.AmIpFilter"
	}
	return "org.apache.hadoop.yarn.server.webproxy.amfilter.AmIpFilter"
}

// needsUserClassPathFlag is true where executors do not find the user's jars through the settings.
func (r release) needsUserClassPathFlag() bool { return !r.atLeast(3, 3) }

// moduleOptions returns the flags that open the JDK to this release. They change
// with almost every release, so they are read from the class that lists them.
func (r release) moduleOptions() ([]string, error) {
	if !r.atLeast(3, 3) {
		return nil, nil
	}
	jar := r.jar("spark-launcher_")
	if jar == "" {
		return nil, fmt.Errorf("this Spark %s has no spark-launcher jar", r.version)
	}
	archive, err := zip.OpenReader(jar)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", jar, err)
	}
	defer func() { _ = archive.Close() }()
	class, err := fs.ReadFile(archive, "org/apache/spark/launcher/JavaModuleOptions.class")
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", jar, err)
	}
	constants, err := textConstants(class)
	if err != nil {
		return nil, fmt.Errorf("read JavaModuleOptions in %s: %w", jar, err)
	}
	return slices.DeleteFunc(constants, func(text string) bool { return !strings.HasPrefix(text, "-") }), nil
}

// constantSizes gives the bytes after each tag of a class file's constant pool (JVM specification, 4.4).
var constantSizes = map[byte]int{
	1: 2, 3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4, 19: 2, 20: 2,
}

// textConstants returns the texts in a class file's constant pool, in order.
func textConstants(class []byte) ([]string, error) {
	const (
		header                      = 10 // magic, version, pool size
		textTag, longTag, doubleTag = 1, 5, 6
	)
	errMalformed := errors.New("not a class file")
	if len(class) < header {
		return nil, errMalformed
	}
	var texts []string
	rest := class[header:]
	for slots := int(binary.BigEndian.Uint16(class[8:])) - 1; slots > 0; slots-- {
		if len(rest) < 3 || constantSizes[rest[0]] == 0 {
			return nil, errMalformed
		}
		tag, size := rest[0], 1+constantSizes[rest[0]]
		if tag == textTag {
			size += int(binary.BigEndian.Uint16(rest[1:]))
		}
		if len(rest) < size {
			return nil, errMalformed
		}
		switch tag {
		case textTag:
			texts = append(texts, string(rest[3:size]))
		case longTag, doubleTag:
			slots--
		}
		rest = rest[size:]
	}
	return texts, nil
}
