// Package ivy resolves Maven packages with Spark's own code, in a JVM that
// lasts only that long, and remembers the answers that cannot change.
package ivy

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The class is committed, so that building needs no JDK. A test proves that it matches its source.
//
//go:generate javac --release 8 -Werror -Xlint:all,-options Resolve.java
//go:embed Resolve.class
var resolveClass []byte

// Request is spark-submit's flags and settings for Ivy, and the JVM to run them in.
type Request struct {
	// Packages, Excludes and Repositories are comma-separated.
	Packages, Excludes, Repositories string
	// Dir and SettingsFile are spark.jars.ivy and the path in spark.jars.ivySettings.
	Dir, SettingsFile string

	Java               string
	Options, ClassPath []string
	Env                []string
}

// Resolve returns the paths of the packages' jars and those of their dependencies, in Spark's order.
// memoDir is where answers are remembered. If it is empty or unwritable, none are.
func Resolve(ctx context.Context, request Request, memoDir string) ([]string, error) {
	memo, err := memoFor(request, memoDir)
	if err != nil {
		return nil, err
	}
	if jars, ok := memo.recall(); ok {
		return jars, nil
	}
	jars, log, err := request.run(ctx)
	if err == nil {
		memo.keep(jars, log)
	}
	return jars, err
}

// run returns what Ivy printed, too.
func (r Request) run(ctx context.Context) (jars []string, log string, err error) {
	dir, err := os.MkdirTemp("", "bobbin-ivy-")
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// The request is a file because a repository's URL may hold a password, and anyone can read a command line.
	fields := strings.Join([]string{r.Excludes, r.Packages, r.Repositories, r.Dir, fileURL(r.SettingsFile)}, "\x00")
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, "Resolve.class"), resolveClass, 0o600),
		os.WriteFile(filepath.Join(dir, "request"), []byte(fields), 0o600))
	if err != nil {
		return nil, "", err
	}

	cmd := exec.CommandContext(ctx, r.Java, slices.Concat([]string{"-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"}, r.Options,
		[]string{"-cp", strings.Join(append([]string{dir}, r.ClassPath...), ":"), "Resolve", dir})...)
	cmd.Env, cmd.WaitDelay = r.Env, time.Second
	output, runErr := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return nil, "", ctx.Err()
	}
	if failure, err := os.ReadFile(filepath.Join(dir, "failure")); err == nil {
		return nil, "", errors.New(explain(string(failure), string(output)))
	}
	answer, err := os.ReadFile(filepath.Join(dir, "jars"))
	if runErr != nil || err != nil {
		said, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n\tat ")
		return nil, "", fmt.Errorf("run Ivy with %s: %w; check JAVA_HOME and SPARK_SUBMIT_OPTS\n%s", r.Java, cmp.Or(runErr, err), said)
	}
	return strings.FieldsFunc(string(answer), func(r rune) bool { return r == 0 }), string(output), nil
}

func fileURL(path string) string {
	if path == "" {
		return ""
	}
	return (&url.URL{Scheme: "file", Path: path}).String()
}

// maxPlaces keeps a failure of many packages to one screen.
const maxPlaces = 12

// explain adds to Spark's message the places where Ivy looked, and what the servers said.
func explain(failure, log string) string {
	var places []string
	for line := range strings.Lines(log) {
		line = strings.TrimSpace(line)
		tried := strings.HasSuffix(line, ".pom") || strings.HasSuffix(line, "/ivy.xml")
		if (tried || strings.Contains(line, "url=")) && !slices.Contains(places, line) {
			places = append(places, line)
		}
	}
	if failure = strings.Trim(failure, "[]"); len(places) == 0 {
		return failure
	}
	return failure + "; Ivy tried:\n  " + strings.Join(places[:min(len(places), maxPlaces)], "\n  ")
}
