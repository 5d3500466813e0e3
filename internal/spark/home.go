package spark

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// FindHome returns SPARK_HOME, or else the folder of an installed pyspark package.
func FindHome(ctx context.Context, env Env) (string, error) {
	if home := env["SPARK_HOME"]; home != "" {
		return absolutePath(home)
	}
	const locate = `import importlib.util as u; print(u.find_spec("pyspark").submodule_search_locations[0])`
	// PYSPARK_PYTHON often names a shipped environment, which exists only in containers.
	for _, python := range slices.Compact([]string{env["PYSPARK_PYTHON"], env["PYSPARK_DRIVER_PYTHON"], "python3"}) {
		cmd := exec.CommandContext(ctx, python, "-c", locate)
		cmd.Env = env.Pairs()
		if output, err := cmd.Output(); err == nil {
			return strings.TrimSpace(string(output)), nil
		}
	}
	return "", errors.New("no Spark was found: set SPARK_HOME, or run `pip install pyspark`")
}

// installedRelease recognises the Spark in home.
func installedRelease(home string) (release, error) {
	r, found := findRelease(jarsIn(filepath.Join(home, "jars")))
	if !found {
		return r, fmt.Errorf("%s is not a Spark installation (it has no jars/spark-core_*.jar); correct SPARK_HOME", home)
	}
	if err := r.check(); err != nil {
		return r, fmt.Errorf("%s: %w", home, err)
	}
	return r, nil
}

// jarsIn returns the jars in a folder, sorted. Like a JVM, it takes a folder that it cannot read for empty.
func jarsIn(dir string) []string {
	return filesIn(dir, func(name string) bool { return strings.EqualFold(filepath.Ext(name), ".jar") })
}

// filesIn returns the paths of the wanted files in a folder, sorted, following links.
func filesIn(dir string, wanted func(name string) bool) []string {
	entries, _ := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if !wanted(entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if entry.Type().IsRegular() || isFile(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// pysparkArchives returns the zips that hold PySpark itself.
func pysparkArchives(home string, env Env) ([]string, error) {
	if paths := splitList(env["PYSPARK_ARCHIVES_PATH"], ","); len(paths) > 0 {
		return paths, nil
	}
	dir := filepath.Join(home, "python", "lib")
	pyspark := filepath.Join(dir, "pyspark.zip")
	py4j := filesIn(dir, func(name string) bool { return strings.HasPrefix(name, "py4j-") && strings.HasSuffix(name, ".zip") })
	if !isFile(pyspark) || len(py4j) == 0 {
		return nil, fmt.Errorf("%s lacks pyspark.zip or the py4j zip; use a Spark with Python support, or name them in PYSPARK_ARCHIVES_PATH", dir)
	}
	return []string{pyspark, py4j[0]}, nil
}
