package cds

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin/bobbin/bridge"
	"github.com/bobbin/bobbin/internal/link/childproc"
	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/spark/container"
	"github.com/bobbin/bobbin/internal/store/checksum"
	"github.com/bobbin/bobbin/internal/store/staging"
	"github.com/bobbin/bobbin/internal/store/usercache"
	"github.com/bobbin/bobbin/internal/text/properties"
)

// How a class-data archive is made, on a node and on a client alike: a job in local mode lists its classes, and a second JVM dumps them.

const (
	// TrainerClass is the main class of a training.
	TrainerClass = "org.apache.spark.deploy.bobbin.Trainer"
	// maxPrefix leaves a job's own class path half of what one variable can hold.
	maxPrefix = 64 << 10
	// listOption goes before the file in which a JVM is to list the classes that it loads.
	listOption = "-XX:DumpLoadedClassList="
)

// niced goes before a command that is to give way to real work, and yet finish on a machine that is always busy.
var niced = []string{"/usr/bin/env", "nice", "-n", "5"}

// trainerSettings keep the job small, and to itself.
var trainerSettings = conf.Settings{
	conf.KeyMaster:                 "local[1]",
	conf.KeyDeployMode:             "client",
	"spark.authenticate":           "true",
	"spark.metrics.conf":           os.DevNull,
	"spark.sql.shuffle.partitions": "2",
	"spark.ui.port":                "0",
}

// A Recipe says which archive to make, and with what.
type Recipe struct {
	Java string
	// Jars are archived, and begin with the bridge. Others follow them on the job's class path.
	Jars, Others []string
	// Options and Settings are the job's, and Data is a folder that it may fill.
	Options  []string
	Settings conf.Settings
	Data     string
	// Loaded, if set, is what a real run has listed. Then no job is needed.
	Loaded string
}

// A workspace is where that happens.
type workspace struct {
	// work is the JVMs' working directory, and folder gets the archive's files.
	work, folder string
	env          conf.Env
	log          io.Writer
}

// make fills the folder, and completes the label for it.
func (r Recipe) make(ctx context.Context, w workspace, l label) (err error) {
	bridgeJar := filepath.Join(w.folder, container.BridgeJarName)
	if err := cmp.Or(usercache.Write(bridgeJar, bridge.Jar()), os.Chtimes(bridgeJar, staging.ZipTime, staging.ZipTime)); err != nil {
		return err
	}
	if r.Loaded == "" {
		if r.Loaded, err = r.runJob(ctx, w); err != nil {
			return fmt.Errorf("the training's job: %w", err)
		}
	}
	classes := archivable(r.Loaded)
	if err := os.WriteFile(filepath.Join(w.work, classListFile), []byte(classes), 0o600); err != nil {
		return err
	}
	err = w.run(ctx, r.Java, "-Xshare:dump", "-XX:SharedClassListFile="+classListFile, "-XX:SharedArchiveFile="+archiveFile, "-cp", conf.JoinPaths(r.Jars...))
	if err != nil {
		return fmt.Errorf("java -Xshare:dump: %w", err)
	}
	if err := os.Rename(filepath.Join(w.work, archiveFile), filepath.Join(w.folder, archiveFile)); err != nil {
		return err
	}
	l.Jars, l.TopNames = r.Jars, topNames(classes)
	return writeLabel(w.folder, l, container.BridgeJarName, archiveFile)
}

// runJob returns the list of the classes that the training's job has loaded.
func (r Recipe) runJob(ctx context.Context, w workspace) (string, error) {
	settings, settingsFile := conf.Settings{}, filepath.Join(w.work, "trainer.properties")
	maps.Copy(settings, r.Settings)
	maps.Copy(settings, trainerSettings)
	if err := os.WriteFile(settingsFile, properties.Format(settings), 0o600); err != nil {
		return "", err
	}
	err := w.run(ctx, r.Java, slices.Concat(r.Options, []string{
		"-XX:+IgnoreUnrecognizedVMOptions", "-XX:TieredStopAtLevel=1", listOption + classListFile, "-Djava.io.tmpdir=" + w.work,
		"-cp", conf.JoinPaths(slices.Concat(r.Jars, r.Others)...),
		container.SubmitMain, "--properties-file", settingsFile, "--class", TrainerClass, conf.NoResource, r.Data,
	})...)
	listed, errList := os.ReadFile(filepath.Join(w.work, classListFile))
	return string(listed), cmp.Or(err, errList)
}

// run starts a JVM that takes no more memory or threads on a large machine than on a small one.
func (w workspace) run(ctx context.Context, java string, args ...string) error {
	command := slices.Concat(niced, []string{java, "-Xmx512m", "-XX:CompressedClassSpaceSize=256m", "-XX:ActiveProcessorCount=2"}, args)
	env := maps.Clone(w.env)
	env["SPARK_LOCAL_IP"], env["MALLOC_ARENA_MAX"] = "127.0.0.1", "2"
	jvm := exec.CommandContext(ctx, command[0], command[1:]...)
	jvm.Dir, jvm.Env, jvm.Stdout, jvm.Stderr = w.work, env.Pairs(), w.log, w.log
	family, err := childproc.Start(jvm, "")
	if err == nil {
		defer family.Kill()
		err = jvm.Wait()
	}
	return cmp.Or(context.Cause(ctx), err)
}

// archivable takes what a JVM has written for -XX:DumpLoadedClassList. It drops the
// classes of other loaders, the numbers by which those refer to the rest, and a last line that is incomplete.
func archivable(list string) string {
	var kept strings.Builder
	for line := range strings.Lines(list) {
		if line, whole := strings.CutSuffix(line, "\n"); whole && !strings.Contains(line, " source: ") {
			line, _, _ = strings.Cut(line, " id: ")
			kept.WriteString(line + "\n")
		}
	}
	return kept.String()
}

// writeLabel completes an archive's folder, which has the other files already.
func writeLabel(folder string, l label, others ...string) error {
	data, _ := json.Marshal(l) // strings cannot fail
	if err := usercache.Write(filepath.Join(folder, labelFile), data); err != nil {
		return err
	}
	return checksum.Write(folder, append(others, labelFile)...)
}

func readLabel(folder string) (l label, found bool) {
	data, err := os.ReadFile(filepath.Join(folder, labelFile))
	found = err == nil && json.Unmarshal(data, &l) == nil
	return l, found
}
