package cds

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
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

	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/spark/container"
	"github.com/bobbin/bobbin/internal/store/checksum"
	"github.com/bobbin/bobbin/internal/store/staging"
	"github.com/bobbin/bobbin/internal/store/usercache"
)

const (
	// clientArchiveLife is how long an archive on this machine is kept after its last use, and maxClientArchives how many are.
	clientArchiveLife = 30 * 24 * time.Hour
	maxClientArchives = 3
	// clientTrainingTime bounds a training on this machine.
	clientTrainingTime = 10 * time.Minute
	// leastFreeBytes keeps an archive off a disk that is nearly full.
	leastFreeBytes = 2 << 30
	// recipeFile tells a training on this machine what to do.
	recipeFile = "recipe.json"
)

// The folders of the user's cache that hold archives. Each has its own bound, so that helpers do not displace drivers.
const (
	driversArchives = "classes"
	helpersArchives = "helper-classes"
)

// TrainCommand is the command of bobbin that calls [TrainHere] with its one argument.
const TrainCommand = "train"

// clientArchive is the class-data archive of a JVM on this machine, which may be yet to make.
type clientArchive struct {
	java, dir string
	// jars are archived, and begin with the bridge. prefix has the others, and any folders between them.
	jars, prefix []string
	// folders come before Spark's jars, and rest is all of the class path but those jars.
	folders, rest []string
}

// ForClient returns the options and the class path with which a driver on this machine uses an archive, if it
// can. options are the user's for that JVM. It has the program bobbin make a missing or damaged archive once the driver has ended.
func ForClient(release conf.Release, java string, classPath, options []string, bobbin string) (ownOptions, ownPath []string, ok bool) {
	a, possible := findClientArchive("", java, classPath, options, release)
	if !possible {
		return nil, nil, false
	}
	if !isMade(a.dir) {
		_ = a.trainLater(bobbin, release) // later drivers are only slower for it
		return nil, nil, false
	}
	return a.use()
}

// use returns the options and the class path for an archive that is made.
func (a clientArchive) use() (options, classPath []string, ok bool) {
	made, found := readLabel(a.dir)
	if !found || made.hidesAnyIn(a.folders) {
		return nil, nil, false
	}
	_ = os.Chtimes(a.dir, time.Time{}, time.Now())
	return archiveOptions(a.dir), slices.Concat(unseen(a.folders...), a.jars[:1], a.prefix, a.rest), true
}

// findClientArchive returns false for a JVM or a class path that can have none. purpose is "" for a driver. For a
// helper it tells apart archives of the same jars, and those hold the jars after Spark's too, where connectors are.
func findClientArchive(purpose, java string, classPath, options []string, release conf.Release) (a clientArchive, ok bool) {
	if !release.AtLeast(3, 3) || !optionsAllowArchive(options) {
		return a, false
	}
	var jars []string
	if a.folders, jars, a.rest, ok = splitClassPath(classPath, release.Jars); !ok {
		return a, false
	}
	folder := driversArchives
	a.prefix = jars
	if purpose != "" {
		folder = helpersArchives
		a.prefix, jars = withLaterJars(jars, a.rest[len(a.folders):])
	}
	cache, errCache := usercache.Path(folder)
	java, errPath := exec.LookPath(java)
	program, errLinks := filepath.EvalSymlinks(java)
	if cmp.Or(errCache, errPath, errLinks) != nil || !filepath.IsAbs(cache) || strings.Contains(cache, ":") {
		return a, false
	}
	installed := inspectJVM(filepath.Dir(filepath.Dir(program)))
	if installed.major < leastJava {
		return a, false
	}
	key := sha256.New()
	fmt.Fprintln(key, archiveFormat, installed.identity+purpose)
	for _, jar := range jars {
		info, err := os.Stat(jar)
		if err != nil {
			return a, false
		}
		fmt.Fprintf(key, "%q %d %d\n", jar, info.Size(), info.ModTime().UnixNano())
	}
	a.java, a.dir = program, filepath.Join(cache, fmt.Sprintf("%.16x", key.Sum(nil)))
	a.jars = append([]string{filepath.Join(a.dir, container.BridgeJarName)}, jars...)
	return a, len(conf.JoinPaths(a.jars...)) < maxPrefix
}

// splitClassPath finds Spark's jars on a class path, and spells them out in the JVM's order. It fails if any other jar comes before them.
func splitClassPath(classPath, sparkJars []string) (folders, jars, rest []string, ok bool) {
	all := filepath.Join(filepath.Dir(sparkJars[0]), "*")
	for i, entry := range classPath {
		isGlob := strings.HasSuffix(entry, "*")
		switch clean, err := conf.AbsolutePath(entry); {
		case err != nil:
			return nil, nil, nil, false
		case clean == all:
			others := slices.DeleteFunc(inDirectoryOrder(sparkJars), func(jar string) bool { return slices.Contains(jars, jar) })
			return folders, append(jars, others...), append(rest, classPath[i+1:]...), len(jars)+len(others) == len(sparkJars)
		case slices.Contains(sparkJars, clean) && !slices.Contains(jars, clean):
			jars = append(jars, clean)
		case isGlob && len(conf.ExpandClassPath([]string{entry})) == 0:
		case isGlob || conf.IsFile(entry) || len(jars) > 0:
			return nil, nil, nil, false
		default:
			folders, rest = append(folders, entry), append(rest, entry)
		}
	}
	return nil, nil, nil, false
}

// inDirectoryOrder returns one folder's jars as a JVM expands "*". The order decides between two classes of one name.
func inDirectoryOrder(jars []string) []string {
	if len(jars) == 0 {
		return nil
	}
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

// isMade reads the whole archive, since a JVM would trust every byte.
func isMade(dir string) bool {
	return isPrivate(filepath.Dir(dir)) && isPrivate(dir) && checksum.Matches(dir)
}

// isPrivate reports whether nobody but this user can have put a file into the folder.
func isPrivate(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() && info.Mode()&0o077 == 0
}

// trainScript runs its arguments once the driver has ended, which closes descriptor 3: the two together might not fit the machine.
const trainScript = `(read -r nothing <&3; exec "$@") &`

// trainLater leaves a process behind that makes the archive, if that is due. It begins when this one has ended.
func (a clientArchive) trainLater(bobbin string, release conf.Release) error {
	if !staging.MayTry(infosIn(a.dir), time.Now()) {
		return nil
	}
	moduleOptions, err := release.ModuleOptions()
	if err != nil {
		return err
	}
	ended, alive, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = ended.Close(), alive.Close() }()
	if err := a.trainAfter(ended, bobbin, Recipe{Options: moduleOptions, Data: "data"}); err != nil {
		return err
	}
	// Unlike the original, the copy stays open in the driver.
	_, err = syscall.Dup(int(alive.Fd()))
	return err
}

// trainAfter returns at once, and trains when the pipe has no writer left. It completes the recipe.
func (a clientArchive) trainAfter(pipe *os.File, bobbin string, r Recipe) error {
	if err := os.MkdirAll(a.dir, 0o700); err != nil || !isPrivate(filepath.Dir(a.dir)) || !isPrivate(a.dir) {
		return err
	}
	r.Java, r.Jars = a.java, a.jars
	data, _ := json.Marshal(r) // strings cannot fail
	if err := usercache.Write(filepath.Join(a.dir, recipeFile), data); err != nil {
		return err
	}
	script := exec.Command("/bin/sh", "-c", trainScript, "sh", bobbin, TrainCommand, a.dir)
	script.Dir, script.ExtraFiles = a.dir, onlyExtraFile(pipe)
	script.Env = []string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	script.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of the terminal's reach
	return script.Run()
}

// TrainHere makes the archive in a folder on this machine, unless another process has come first.
func TrainHere(ctx context.Context, dir string) (err error) {
	var r Recipe
	data, err := os.ReadFile(filepath.Join(dir, recipeFile))
	if err := cmp.Or(err, json.Unmarshal(data, &r)); err != nil {
		return fmt.Errorf("read what to train: %w", err)
	}
	var disk syscall.Statfs_t
	notes, now := infosIn(dir), time.Now()
	if !staging.MayTry(notes, now) || isMade(dir) || syscall.Statfs(dir, &disk) != nil || float64(disk.Bavail)*float64(disk.Bsize) < leastFreeBytes {
		return nil
	}
	try := filepath.Join(dir, staging.TryMarker(notes, now))
	if err := os.Mkdir(try, 0o700); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(try, "log"))
	if err != nil {
		return err
	}
	work := filepath.Join(try, "work")
	defer func() {
		if err != nil {
			_, _ = fmt.Fprintln(log, "bobbin:", err)
		}
		_, _ = log.Close(), os.RemoveAll(work)
	}()
	if err := os.Mkdir(work, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, clientTrainingTime)
	defer cancel()
	env := conf.ParseEnv(os.Environ())
	env["SPARK_CONF_DIR"] = work
	if err := r.make(ctx, workspace{work: work, folder: dir, env: env, log: log}, label{}); err != nil {
		return err
	}
	defer pruneArchives(filepath.Dir(dir))
	return os.WriteFile(filepath.Join(dir, staging.MadeMarker("here")), []byte(filepath.Base(try)), 0o600)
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

// PruneClientArchives keeps the archives on this machine within their bounds.
func PruneClientArchives() {
	for _, folder := range []string{driversArchives, helpersArchives} {
		if cache, err := usercache.Path(folder); err == nil {
			pruneArchives(cache)
		}
	}
}

// pruneArchives leaves the notes of one that is only surplus, so that archives do not take turns at being made.
func pruneArchives(cache string) {
	if !isPrivate(cache) {
		return
	}
	folders, kept := infosIn(cache), 0
	slices.SortFunc(folders, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range folders {
		switch dir := filepath.Join(cache, info.Name()); {
		case !info.IsDir() || !clientArchiveName.MatchString(info.Name()):
		case time.Since(info.ModTime()) > clientArchiveLife:
			_ = os.RemoveAll(dir)
		case !conf.IsFile(filepath.Join(dir, archiveFile)):
		case kept < maxClientArchives:
			kept++
		default:
			_ = os.Remove(filepath.Join(dir, archiveFile))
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
