package conf

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/process/environ"
	"github.com/bobbin/bobbin/internal/text/textfile"
)

// Env is a process environment.
type Env map[string]string

// ParseEnv reads NAME=value pairs, as from os.Environ. Later ones win.
func ParseEnv(pairs []string) Env { return environ.Parse(pairs) }

// Pairs undoes ParseEnv.
func (e Env) Pairs() []string { return environ.Pairs(e) }

// ConfDir is where spark-defaults.conf and spark-env.sh are, or "".
func (e Env) ConfDir() string {
	if dir := e["SPARK_CONF_DIR"]; dir != "" || e["SPARK_HOME"] == "" {
		return dir
	}
	return filepath.Join(e["SPARK_HOME"], "conf")
}

// Java is the program that Spark's scripts would run on this machine.
func (e Env) Java() string {
	if home := e["JAVA_HOME"]; home != "" {
		return filepath.Join(home, "bin", "java")
	}
	return "java"
}

// loginName is Java's user.name, which goes by the account and not by a variable.
func loginName() (name string, known bool) {
	account, err := user.Current()
	if err != nil {
		return "", false
	}
	return account.Username, true
}

// JavaOptions returns those that a JVM takes from its environment.
func (e Env) JavaOptions() []string {
	return SplitWords(e["JAVA_TOOL_OPTIONS"] + " " + e["JDK_JAVA_OPTIONS"] + " " + e["_JAVA_OPTIONS"])
}

// SetDefault leaves a variable that is set alone, and does not set one to nothing.
func (e Env) SetDefault(name, value string) { Settings(e).SetDefault(name, value) }

// with returns a copy in which one variable is set.
func (e Env) with(name, value string) Env {
	e = maps.Clone(e)
	e[name] = value
	return e
}

// HashSeed is the PYTHONHASHSEED that makes Python hash strings alike in all of a job's processes.
// spark-submit sets it to 0 whatever its caller has, and only spark-env.sh comes later.
func (e Env) HashSeed() string {
	if e["SPARK_ENV_LOADED"] == "" {
		return "0"
	}
	return cmp.Or(e["PYTHONHASHSEED"], "0")
}

// WithSparkEnv returns the environment as Spark's own scripts would see it: with
// SPARK_HOME, if there is a Spark, and after spark-env.sh. Many sites name their cluster only there.
// What the script prints goes to this process's standard error.
func (e Env) WithSparkEnv(ctx context.Context) (Env, error) {
	if home, err := FindHome(ctx, e); err == nil {
		e = e.with("SPARK_HOME", home)
	}
	if e["SPARK_ENV_LOADED"] != "" || e.ConfDir() == "" {
		return e, nil
	}
	script := filepath.Join(e.ConfDir(), "spark-env.sh")
	text, err := textfile.Read(script)
	if errors.Is(err, fs.ErrNotExist) {
		return e, nil
	} else if err != nil {
		return nil, err
	}
	// To bash, the line ends and byte-order mark of a Windows editor would be part of the values.
	// A file without them is run by its path, since it may look for its neighbours through $BASH_SOURCE.
	source := "/dev/stdin"
	if saved, _ := os.ReadFile(script); string(saved) == text {
		source, text = script, ""
	}

	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, "bash", "-c", `set -a; SPARK_ENV_LOADED=1; source "$1" >&2; exec /usr/bin/env -0`, "bash", source)
	cmd.Env = append(e.Pairs(), "SPARK_CONF_DIR="+e.ConfDir(), "PYTHONHASHSEED=0")
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = strings.NewReader(text), &complaints, time.Second
	output, err := cmd.Output()
	_, _ = os.Stderr.Write(complaints.Bytes())
	if errors.Is(err, exec.ErrWaitDelay) && bytes.HasSuffix(output, []byte{0}) { // it has left something running
		err = nil
	}
	if err == nil && len(output) == 0 {
		err = errors.New("it ends the shell")
	}
	if err != nil {
		return nil, fmt.Errorf("run %s: %w %s", script, err, LastLines(complaints.String(), 1))
	}
	after := ParseEnv(strings.Split(string(output), "\x00"))
	// A script that names the Spark behind a shim does not lead out of the shim.
	if SameFile(after["SPARK_HOME"], filepath.Join(e["SPARK_HOME"], StockLink)) {
		after["SPARK_HOME"] = e["SPARK_HOME"]
	}
	return after, nil
}
