package spark

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/bobbin/bobbin/bridge"
	"github.com/bobbin/bobbin/internal/staging"
	"github.com/bobbin/bobbin/internal/usercache"
)

// clientArchiveLife is how long an archive on this machine is kept after its last use.
const clientArchiveLife = 30 * 24 * time.Hour

// clientStepTime bounds a training on this machine, and then its dump.
const clientStepTime = 10 * time.Minute

// clientArchive is the class-data archive of a driver on this machine, which may be yet to make.
type clientArchive struct {
	classArchive
	java, dir string
	// folders come before Spark's jars, and rest is all of the class path but those jars.
	folders, rest []string
}

// findClientArchive returns false for a JVM or a class path that can have none.
func findClientArchive(java string, classPath []string, release release) (a clientArchive, ok bool) {
	cache, errCache := usercache.Path("classes")
	program, errJava := filepath.EvalSymlinks(java)
	if errCache != nil || errJava != nil || !filepath.IsAbs(cache) || strings.Contains(cache, ":") {
		return a, false
	}
	installed := inspectJVM(filepath.Dir(filepath.Dir(program)))
	var jars []string
	if a.folders, jars, a.rest, ok = splitClassPath(classPath, release.jars); !ok || installed.major < leastJava {
		return a, false
	}
	key := sha256.New()
	fmt.Fprintln(key, archiveFormat, installed.identity)
	for _, jar := range jars {
		info, err := os.Stat(jar)
		if err != nil {
			return a, false
		}
		fmt.Fprintf(key, "%q %d %d\n", jar, info.Size(), info.ModTime().UnixNano())
	}
	a.java, a.dir = program, filepath.Join(cache, fmt.Sprintf("%.16x", key.Sum(nil)))
	a.Jars = append([]string{filepath.Join(a.dir, bridgeJarName)}, jars...)
	return a, len(joinPaths(a.Jars...)) < maxPrefix
}

// splitClassPath finds Spark's jars on a class path, and spells them out in the JVM's order. It fails if any other jar comes before them.
func splitClassPath(classPath, sparkJars []string) (folders, jars, rest []string, ok bool) {
	all := filepath.Join(filepath.Dir(sparkJars[0]), "*")
	for i, entry := range classPath {
		dir, isGlob := strings.CutSuffix(entry, "*")
		switch clean := filepath.Clean(entry); {
		case clean == all:
			others := slices.DeleteFunc(inDirectoryOrder(sparkJars), func(jar string) bool { return slices.Contains(jars, jar) })
			return folders, append(jars, others...), append(rest, classPath[i+1:]...), len(jars)+len(others) == len(sparkJars)
		case slices.Contains(sparkJars, clean) && !slices.Contains(jars, clean):
			jars = append(jars, clean)
		case isGlob && len(jarsIn(filepath.Clean(dir))) == 0:
		case isGlob || isFile(entry) || len(jars) > 0:
			return nil, nil, nil, false
		default:
			folders, rest = append(folders, entry), append(rest, entry)
		}
	}
	return nil, nil, nil, false
}

// inDirectoryOrder returns one folder's jars as a JVM expands "*". The order decides between two classes of one name.
func inDirectoryOrder(jars []string) []string {
	var ordered []string
	dir := filepath.Dir(jars[0])
	for _, name := range namesIn(dir) {
		if jar := filepath.Join(dir, name); slices.Contains(jars, jar) {
			ordered = append(ordered, jar)
		}
	}
	return ordered
}

// namesIn does not sort.
func namesIn(dir string) []string {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer func() { _ = folder.Close() }()
	names, _ := folder.Readdirnames(0)
	return names
}

// use returns the options and the class path of a driver that uses the archive, or false.
func (a clientArchive) use() (options, classPath []string, ok bool) {
	if !a.made() {
		return nil, nil, false
	}
	list, err := os.ReadFile(filepath.Join(a.dir, classListFile))
	if a.TopNames = topNames(string(list)); err != nil || a.hidesAnyIn(a.folders) {
		return nil, nil, false
	}
	_ = os.Chtimes(a.dir, time.Time{}, time.Now())
	return archiveOptions(a.dir), append(a.classPath(a.folders), a.rest...), true
}

func (a clientArchive) made() bool {
	return isPrivate(filepath.Dir(a.dir)) && isPrivate(a.dir) &&
		isFile(filepath.Join(a.dir, archiveFile)) && isFile(a.Jars[0])
}

// isPrivate reports whether nobody but this user can have put a file into the folder.
func isPrivate(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() && info.Mode()&0o077 == 0
}

// trainScript waits for the driver to end, which closes descriptor 3: the two together might not
// fit the machine. Its arguments are the folder of the day's try, the seconds that each JVM may
// take, and the command that starts one. A JVM can crash on an archive that a power cut has damaged, hence the sync.
const trainScript = `
try=$1 seconds=$2
shift 2
bounded() {
	"$@" >>../log 2>&1 &
	java=$!
	(
		trap 'kill $!; exit' TERM
		sleep "$seconds" &
		wait $! && kill -9 $java
	) &
	watch=$!
	wait $java
	status=$?
	kill $watch
	return $status
}
(
	read -r nothing <&3
	mkdir "$try" && mkdir "$try/work" && cd "$try/work" || exit
	bounded "$@" @../../train.args && bounded "$@" @../../dump.args &&
		sync ` + classListFile + ` ` + archiveFile + ` &&
		mv ` + classListFile + ` ../.. && mv -f ` + archiveFile + ` ../..
	cd .. && rm -rf work
) &`

// trainLater leaves a process behind that makes the archive, if that is due. It begins when this one has ended.
func (a clientArchive) trainLater(release release) error {
	if a.made() || !staging.MayTry(infosIn(a.dir), time.Now()) {
		return nil
	}
	ended, alive, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = ended.Close(), alive.Close() }()
	if err := a.trainAfter(ended, release, clientStepTime); err != nil {
		return err
	}
	// Unlike the original, the copy stays open when this process becomes the driver.
	_, err = syscall.Dup(int(alive.Fd()))
	return err
}

// trainAfter returns at once, and trains when the pipe has no writer left.
func (a clientArchive) trainAfter(pipe *os.File, release release, stepTime time.Duration) error {
	if err := os.MkdirAll(a.dir, 0o700); err != nil || !isPrivate(filepath.Dir(a.dir)) || !isPrivate(a.dir) {
		return err
	}
	_ = os.Chtimes(a.dir, time.Time{}, time.Now())
	a.prune()
	moduleOptions, err := release.moduleOptions()
	if err != nil {
		return err
	}
	try := filepath.Join(a.dir, staging.TryName(time.Now()))
	work, classPath := filepath.Join(try, "work"), []string{"-cp", joinPaths(a.Jars...)}
	train := slices.Concat(moduleOptions, trainingOptions, classPath,
		[]string{"-Xmx768m", "-Djava.io.tmpdir=.", submitMain, "--master", "local[1]", "--class", trainerClass})
	for _, key := range sortedKeys(trainingSettings) {
		train = append(train, "--conf", key+"="+trainingSettings[key])
	}
	for name, content := range map[string][]byte{
		bridgeJarName: bridge.Jar(),
		"train.args":  argumentFile(append(train, noResource, "data")),
		"dump.args":   argumentFile(append(dumpOptions(), classPath...)),
	} {
		// A bridge with a new time would void an archive that is being made.
		if file := filepath.Join(a.dir, name); !isFile(file) {
			if err := writeAtomically(file, content); err != nil {
				return err
			}
		}
	}
	seconds := strconv.Itoa(int(stepTime.Seconds()))
	script := exec.Command("/bin/sh", slices.Concat([]string{"-c", trainScript, "sh", try, seconds}, niced, []string{a.java})...)
	script.Dir, script.ExtraFiles = a.dir, onlyExtraFile(pipe)
	script.Env = []string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "SPARK_CONF_DIR=" + work, "SPARK_LOCAL_IP=127.0.0.1"}
	script.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of the terminal's reach
	return script.Run()
}

// onlyExtraFile returns ExtraFiles that close, in the child alone, all else that this
// process has inherited. Those may be locks, or pipes whose readers wait for their end.
func onlyExtraFile(file *os.File) []*os.File {
	const first = 3
	last := first
	for _, name := range append(namesIn("/dev/fd"), namesIn("/proc/self/fd")...) {
		descriptor, _ := strconv.Atoi(name)
		last = max(last, descriptor)
	}
	return append([]*os.File{file}, make([]*os.File, last-first)...)
}

var clientArchiveName = regexp.MustCompile(`^[0-9a-f]{32}$`)

// prune removes the archives that have long been unused. Their parent must be known to be private.
func (a clientArchive) prune() {
	for _, info := range infosIn(filepath.Dir(a.dir)) {
		if info.IsDir() && clientArchiveName.MatchString(info.Name()) && time.Since(info.ModTime()) > clientArchiveLife {
			_ = os.RemoveAll(filepath.Join(filepath.Dir(a.dir), info.Name()))
		}
	}
}

func infosIn(dir string) []fs.FileInfo {
	entries, _ := os.ReadDir(dir)
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	return infos
}

var argumentEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// argumentFile returns arguments in the form that java reads from an @file.
func argumentFile(arguments []string) []byte {
	var file []byte
	for _, argument := range arguments {
		file = fmt.Appendf(file, "\"%s\"\n", argumentEscaper.Replace(argument))
	}
	return file
}
