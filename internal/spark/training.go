package spark

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bobbin/bobbin/bridge"
	"github.com/bobbin/bobbin/internal/anyjob"
	"github.com/bobbin/bobbin/internal/filesystem"
	"github.com/bobbin/bobbin/internal/staging"
	"github.com/bobbin/bobbin/internal/yarnweb"
	"github.com/bobbin/bobbin/yarn"
)

// A training is a small application that makes the class-data archive for later jobs, with the nodes' own JVM.

const (
	// TrainingType is a training's application type in YARN.
	TrainingType = "BOBBIN-TRAINING"
	trainerClass = "org.apache.spark.deploy.bobbin.Trainer"
	// executorListFile is where the driver saves its executor's list of classes, as its last act.
	executorListFile = "executor.list"
	// dumpTime is within the ten minutes that YARN waits for a silent ApplicationMaster.
	dumpTime = 8 * time.Minute
	// maxPrefix leaves a job's own class path half of what one variable can hold.
	maxPrefix = 64 << 10
	// trainingMB and trainingCores are what a training's two containers take of a queue.
	trainingMB, trainingCores = 3 << 10, 2
)

// niced goes before a command that is to give way to real work, and yet finish on a machine that is always busy.
var niced = []string{"/usr/bin/env", "nice", "-n", "5"}

// trainingOptions are for each JVM of a training.
var trainingOptions = []string{"-XX:+IgnoreUnrecognizedVMOptions", "-XX:TieredStopAtLevel=1", "-XX:DumpLoadedClassList=" + classListFile}

// trainingSettings are for any training, on a cluster or not.
var trainingSettings = Settings{
	"spark.authenticate":           "true",
	"spark.metrics.conf":           os.DevNull,
	"spark.sql.shuffle.partitions": "2",
	"spark.ui.port":                "0",
}

// siteSettings are the prefixes of what a training takes over from a job: where and how it may run, and what protects it.
var siteSettings = strings.Fields(`
	spark.hadoop. spark.yarn.queue spark.yarn.stagingDir spark.yarn.archive spark.yarn.submit.file.replication
	spark.yarn.am.nodeLabelExpression spark.yarn.executor.nodeLabelExpression spark.yarn.exclude.nodes
	spark.yarn.populateHadoopClasspath spark.yarn.config. spark.yarn.appMasterEnv.SPARK_ spark.executorEnv.SPARK_
	spark.acls. spark.admin.acls spark.network.crypto. spark.driver.port spark.blockManager.port spark.port.
	spark.bobbin.amDir spark.bobbin.amPorts spark.bobbin.connectTimeout
	spark.redaction. spark.sql.redaction. spark.ssl. spark.ui.enabled spark.ui.killEnabled spark.io.encryption.
	spark.authenticate.enableSaslEncryption spark.network.sasl.`)

// Training is one that is due.
type Training struct {
	job   *Job
	shelf staging.Shelf
}

// needsOnePort reports whether a training would inherit a port for which a job on the same node has no substitute.
func (j *Job) needsOnePort() bool {
	if ports := j.Supervision().Ports; ports.First != 0 && ports.First == ports.Last {
		return true
	}
	isFixed := func(key string) bool { return cmp.Or(j.text(key), "0") != "0" }
	return j.text("spark.port.maxRetries") == "0" &&
		slices.ContainsFunc([]string{"spark.driver.port", "spark.blockManager.port", "spark.ssl.port", "spark.ssl.ui.port"}, isFixed)
}

// HasRoom reports whether the job's queue can take the training and still serve its user: the job itself if
// it is yet to run, or else the start of a next one. Figures that the scheduler does not give are no obstacle.
func (t *Training) HasRoom(root yarnweb.Queue, user string, jobEnded bool) bool {
	j := t.job
	queues := root.Find(cmp.Or(j.queue(), "default"))
	if len(queues) == 0 {
		return true
	}
	leaf, label := queues[len(queues)-1], j.text("spark.yarn.executor.nodeLabelExpression")
	jobWith := func(executors int64) yarnweb.Size {
		master, executor := j.amSize(), j.jvmSize("executor").container()
		return yarnweb.Size{
			MB:    wholeGiB(master.MemoryMB) + executors*wholeGiB(executor.MemoryMB),
			Cores: int64(master.VCores) + executors*int64(executor.VCores),
		}
	}
	spare := jobWith(1)
	if jobEnded {
		spare = yarnweb.Size{MB: 2 << 10, Cores: 1}
	}
	// The scheduler counts a job's containers for a moment after its end, and may have placed those of a new one.
	var own yarnweb.Size
	if used := leaf.Shares[label].Used; leaf.Active <= 1 && used.MB <= jobWith(int64(j.initialExecutors())).MB {
		own = used
	}
	isTight := func(share yarnweb.Share) bool {
		return share.Max.MB > 0 && (share.Max.MB-max(0, share.Used.MB-own.MB) < trainingMB+spare.MB ||
			leaf.CountsCores && share.Max.Cores-max(0, share.Used.Cores-own.Cores) < trainingCores+spare.Cores)
	}
	return leaf.MaxActive != 1 && (label != "" || !isTight(leaf.Users[user])) &&
		!slices.ContainsFunc(queues, func(q yarnweb.Queue) bool { return isTight(q.Shares[label]) })
}

// wholeGiB rounds a container's size as YARN does by default.
func wholeGiB(mb int64) int64 { return (mb + 1023) / 1024 * 1024 }

// Claim returns the training's job, or nil if another submitter has today's.
func (t *Training) Claim(ctx context.Context) (*Job, error) {
	job, err := t.job.trainingJob()
	if err != nil {
		return nil, err
	}
	if won, err := t.shelf.Claim(ctx); !won {
		return nil, err
	}
	return job, nil
}

func (j *Job) trainingJob() (*Job, error) {
	settings := Settings{
		"spark.master":                                "yarn",
		"spark.submit.deployMode":                     "cluster",
		"spark.app.name":                              "Bobbin's class-data archive for Spark " + j.release.version,
		"spark.yarn.applicationType":                  TrainingType,
		"spark.yarn.maxAppAttempts":                   "1",
		"spark.yarn.am.waitTime":                      "10min",
		"spark.driver.memory":                         "768m",
		"spark.driver.memoryOverhead":                 "1g", // for the dump, which follows the driver
		"spark.executor.memory":                       "512m",
		"spark.executor.instances":                    "1",
		"spark.scheduler.minRegisteredResourcesRatio": "0",
	}
	maps.Copy(settings, trainingSettings)
	for key := range j.settings {
		if slices.ContainsFunc(siteSettings, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			settings[key] = j.text(key)
		}
	}
	for _, role := range roles {
		settings.setDefault(envPrefix(role)+"JAVA_HOME", j.archiveJavaHome())
		settings["spark."+role+".extraJavaOptions"] = strings.Join(trainingOptions, " ")
	}
	training := &Job{reader: reader{settings: settings, env: j.env}, request: Request{File: noResource, Class: trainerClass}, home: j.home}
	return training, training.prepare()
}

// findArchive adds the job's archive to its staged files, if it has one, and returns the training that is due, if any.
// A training's own job is told where to leave its archive.
func (j *Job) findArchive(ctx context.Context, to anyjob.Target, files map[string]yarn.LocalResource, args *AMArgs) *Training {
	// Only jars that come in a zip have the same times on every node. Local staging is that of a cluster which will not last.
	libs, zipped := files[libsLink]
	if !zipped || to.Dir.Scheme == "file" || !j.release.atLeast(3, 3) {
		return nil
	}
	shelf := to.Area.Shelf(fmt.Sprintf("classes %d %q %d %d %q %q %q", archiveFormat,
		libs.URL.Path, libs.Size, libs.Modified.UnixMilli(), bridgeHash(), j.archiveJavaHome(), j.text("spark.yarn.executor.nodeLabelExpression")))
	if j.request.Class == trainerClass {
		args.Shelf = new(shelf.URL()).String()
		return nil
	}
	if !j.mayUseArchive("executor") && (j.client || !j.mayUseArchive("driver")) {
		return nil
	}
	if j.client && j.packSpark {
		args.Args = slices.Concat(args.Args, asShipped(j.release.jars)) // for sortedJars
	}
	archive, due, _ := shelf.Take(ctx) // the job is only slower without
	if archive != nil {
		archive.Archive = true
		files[classesLink] = *archive
	}
	if !due || j.needsOnePort() {
		return nil
	}
	return &Training{j, shelf}
}

func (c *Container) isTraining() bool { return c.args.Shelf != "" }

// trainerArgs give the trainer nothing to do on a JVM that can have no archive.
func (c *Container) trainerArgs() []string {
	if inspectJVM(c.env["JAVA_HOME"]).major < leastJava {
		return nil
	}
	data, _ := c.StagingDir()
	return []string{location{url: data}.String() + "/data", classListFile, executorListFile}
}

// publishArchive ends a training whose driver has exited.
func (c *Container) publishArchive(ctx context.Context, fileSystems *filesystem.Set) error {
	ctx, cancel := context.WithTimeout(ctx, dumpTime)
	defer cancel()
	folder, java := filepath.Join(c.env["PWD"], classesLink), inspectJVM(c.env["JAVA_HOME"])
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	archive := classArchive{MadeFor: java.identity}
	files := []staging.ZipEntry{{Name: labelFile, Path: filepath.Join(folder, labelFile)}}
	jars := append([]string{path.Join(classesLink, bridgeJarName)}, asShipped(jarsIn(filepath.Join(c.env["PWD"], libsLink)))...)
	if java.major >= leastJava && len(joinPaths(jars...)) < maxPrefix {
		classes, err := c.dumpArchive(ctx, jars)
		if err != nil {
			return err
		}
		archive.Jars, archive.TopNames = jars, topNames(classes)
		files = append(files,
			staging.ZipEntry{Name: bridgeJarName, Path: filepath.Join(folder, bridgeJarName)},
			staging.ZipEntry{Name: archiveFile, Path: filepath.Join(c.env["PWD"], archiveFile)})
	}
	label, _ := json.Marshal(archive) // strings cannot fail
	if err := os.WriteFile(files[0].Path, label, 0o600); err != nil {
		return err
	}
	shelf, err := staging.OpenShelf(ctx, fileSystems, parseLocation(c.args.Shelf).url, c.int("spark.yarn.submit.file.replication", 0, 1))
	if err != nil {
		return err
	}
	return shelf.Publish(ctx, files, label)
}

// dumpArchive lays the jars out as a job's container will have them, makes the archive, and returns its list of classes.
func (c *Container) dumpArchive(ctx context.Context, jars []string) (string, error) {
	here := func(name string) string { return filepath.Join(c.env["PWD"], name) }
	ofDriver, errDriver := os.ReadFile(here(classListFile))
	ofExecutor, errExecutor := os.ReadFile(here(executorListFile))
	if err := cmp.Or(errDriver, errExecutor); err != nil {
		return "", fmt.Errorf("the training did not finish: %w", err)
	}
	classes := mergeClassLists(string(ofDriver), string(ofExecutor))
	if err := errors.Join(
		os.WriteFile(here(classListFile), []byte(classes), 0o600),
		os.WriteFile(here(jars[0]), bridge.Jar(), 0o600),
		os.Chtimes(here(jars[0]), staging.ZipTime, staging.ZipTime),
	); err != nil {
		return "", err
	}
	command := slices.Concat(niced, []string{c.node.Argument(javaCommand)}, dumpOptions(), []string{"-cp", joinPaths(jars...)})
	dump := exec.CommandContext(ctx, command[0], command[1:]...)
	dump.Dir, dump.Env = c.env["PWD"], c.env.Pairs()
	if output, err := dump.CombinedOutput(); err != nil {
		return "", fmt.Errorf("java -Xshare:dump: %w: %s", err, lastLines(string(output), 5))
	}
	return classes, nil
}
