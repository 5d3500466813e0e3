package mockyarn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin/bobbin/internal/hadoop/credentials"
	"github.com/bobbin/bobbin/internal/link/childproc"
	"github.com/bobbin/bobbin/internal/process/environ"
	"github.com/bobbin/bobbin/internal/process/exitcode"
	"github.com/bobbin/bobbin/internal/text/textfile"
	"github.com/bobbin/bobbin/yarn"
)

const (
	scriptName    = "launch_container.sh"
	tokenFileName = "container_tokens"
	// noTokens is a token file with nothing in it.
	noTokens = "HDTS\x00\x00\x00"
	// tailBytes is how much of an error log goes into diagnostics.
	tailBytes = 4096
)

// inheritedVariables are the real test cluster's whitelist, less PATH, which never arrives there.
var inheritedVariables = []string{"JAVA_HOME", "LANG", "TZ", "SPARK_LOCAL_IP"}

// run is a container's life on its node. It uses nothing that the cluster's lock guards.
type run struct {
	id       yarn.ContainerID
	launch   yarn.LaunchContext
	cache    *cache
	watchdog *watchdog

	localDir, userDir, appDir, workDir, logDir string
	// The launch context's variables win over inherited ones, and lose to the node's own.
	inherited, own map[string]string
}

func (c *Cluster) newRun(k *container) *run {
	user := k.attempt.app.report.User
	r := &run{id: k.ID, launch: *k.launch, cache: &k.node.cache, watchdog: c.watchdog, logDir: k.logDir()}
	r.localDir = filepath.Join(k.node.dir, "local")
	r.userDir = filepath.Join(r.localDir, "usercache", filepath.Join("/", user))
	r.appDir = filepath.Join(r.userDir, "appcache", k.ID.Attempt.Application.String())
	r.workDir = filepath.Join(r.appDir, k.ID.String())

	r.inherited = map[string]string{"HADOOP_CONF_DIR": c.ConfDir()}
	for _, name := range inheritedVariables {
		if value, ok := os.LookupEnv(name); ok {
			r.inherited[name] = value
		}
	}
	maps.Copy(r.inherited, environ.Parse(c.options.Env))
	r.own = map[string]string{
		"CONTAINER_ID": k.ID.String(), "NM_HOST": k.Node.Host, "NM_PORT": strconv.Itoa(k.Node.Port), "NM_HTTP_PORT": c.webPort(),
		"LOCAL_DIRS": r.appDir, "LOCAL_USER_DIRS": r.userDir + "/", "LOG_DIRS": r.logDir, "PWD": r.workDir,
		"USER": user, "LOGNAME": user, "HOME": "/home/", "MALLOC_ARENA_MAX": "",
		credentials.EnvTokenFile: filepath.Join(r.workDir, tokenFileName),
		"PRELAUNCH_OUT":          filepath.Join(r.logDir, "prelaunch.out"),
		"PRELAUNCH_ERR":          filepath.Join(r.logDir, "prelaunch.err"),
	}
	return r
}

// toEnd returns when no process of the container is left. Cancelling ctx kills it.
func (r *run) toEnd(ctx context.Context) (exitStatus int, diagnostics string) {
	defer func() { _ = os.RemoveAll(r.workDir) }()
	cmd, err := r.prepare(ctx)
	if err == nil {
		exitStatus, err = runGroup(ctx, cmd, r.watchdog)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return yarn.ExitUnknown, stamped("Container is killed before being launched.")
	case err != nil:
		return yarn.ExitUnknown, stamped(err.Error())
	}
	return exitStatus, r.explain(exitStatus, ctx.Err() != nil)
}

func (r *run) prepare(ctx context.Context) (*exec.Cmd, error) {
	links, linked := map[string]string{}, map[cacheKey]bool{}
	for _, link := range slices.Sorted(maps.Keys(r.launch.Files)) {
		if !filepath.IsLocal(link) {
			return nil, fmt.Errorf("the link %q leads out of the container's folder", link)
		}
		// Of several names for one source, a NodeManager links only one.
		source := keyOf("", r.launch.Files[link])
		if linked[source] {
			continue
		}
		linked[source] = true
		var err error
		if links[link], err = r.cache.get(ctx, r.cacheDir(r.launch.Files[link]), r.launch.Files[link]); err != nil {
			return nil, err
		}
	}
	tokens := r.launch.Credentials
	if len(tokens) == 0 {
		tokens = []byte(noTokens)
	}
	s := newScript(r, links)
	err := errors.Join(
		os.MkdirAll(r.logDir, 0o750),
		os.MkdirAll(filepath.Join(r.workDir, "tmp"), 0o750),
		os.WriteFile(filepath.Join(r.workDir, tokenFileName), tokens, 0o600),
		os.WriteFile(filepath.Join(r.workDir, scriptName), []byte(s.text()), 0o700))
	cmd := exec.Command("/bin/bash", scriptName)
	// Hadoop starts the script with the launch context's variables unexpanded, which is why PATH=/x:$PATH finds no commands.
	cmd.Dir, cmd.Env = r.workDir, environ.Pairs(s.env)
	return cmd, err
}

func (r *run) cacheDir(file yarn.LocalResource) string {
	switch file.Visibility {
	case yarn.VisibilityPublic:
		return filepath.Join(r.localDir, "filecache")
	case yarn.VisibilityPrivate:
		return filepath.Join(r.userDir, "filecache")
	default:
		return filepath.Join(r.appDir, "filecache")
	}
}

// explain words an exit code as ContainerLaunch does.
func (r *run) explain(code int, stopped bool) string {
	if code == 0 {
		return ""
	}
	nonZero := fmt.Sprintf("Container exited with a non-zero exit code %d. ", code)
	if code == exitcode.Killed || code == exitcode.Terminated {
		text := stamped(fmt.Sprintf("Container killed on request. Exit code is %d", code)) + stamped(nonZero)
		if !stopped {
			text += stamped("Killed by external signal")
		}
		return text
	}
	nonZero += "Error file: prelaunch.err.\n"
	for _, name := range []string{"prelaunch.err", r.newestStderr()} {
		if text, err := textfile.Tail(filepath.Join(r.logDir, name), tailBytes); err == nil {
			nonZero += fmt.Sprintf("Last %d bytes of %s :\n%s", tailBytes, name, strings.ToValidUTF8(text, "\uFFFD"))
		}
	}
	return stamped(fmt.Sprintf("Exception from container-launch.\nContainer id: %v\nExit code: %d\n", r.id, code)) + stamped(nonZero+"\n")
}

// newestStderr names the log that ContainerLaunch quotes.
func (r *run) newestStderr() string {
	name, newest := "stderr", time.Time{}
	entries, _ := os.ReadDir(r.logDir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.Contains(entry.Name(), "stderr") && info.ModTime().After(newest) {
			name, newest = entry.Name(), info.ModTime()
		}
	}
	return name
}

// killDelay is the default of yarn.nodemanager.sleep-delay-before-sigkill.ms.
const killDelay = 250 * time.Millisecond

// runGroup runs cmd in a process group of its own and returns its exit code.
// When cmd exits or ctx ends, the whole group gets TERM and then KILL.
func runGroup(ctx context.Context, cmd *exec.Cmd, guard *watchdog) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	group := cmd.Process.Pid
	guard.tell("watch", group)
	defer guard.tell("forget", group)

	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState tells all
	}()
	select {
	case <-exited:
	case <-ctx.Done():
	}
	if !signalGroup(group, syscall.SIGTERM) {
		signalGroup(group, syscall.SIGKILL)
	}
	<-exited
	return childproc.ExitOf(cmd.ProcessState).Code, nil
}

// signalGroup reports whether the group was gone within killDelay. One that
// holds only zombies, which no signal removes, still counts as there.
func signalGroup(group int, signal syscall.Signal) (gone bool) {
	for deadline := time.Now().Add(killDelay); syscall.Kill(-group, signal) == nil; signal = 0 {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(5 * time.Millisecond)
	}
	return true
}

// watchdog is a shell that outlives this process, however that ends, and then kills the containers.
type watchdog struct {
	orders io.Writer
	close  func()
}

const watchdogScript = `
while read -r order group; do
  if [[ $order == watch ]]; then groups[group]=1; else unset "groups[group]"; fi
done
for group in "${!groups[@]}"; do kill -KILL -- "-$group"; done`

func startWatchdog() (*watchdog, error) {
	cmd := exec.Command("/bin/bash", "-c", watchdogScript, "mockyarn-watchdog")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	orders, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("containers need bash: %w", err)
	}
	return &watchdog{orders: orders, close: sync.OnceFunc(func() {
		_ = orders.Close()
		_ = cmd.Wait()
	})}, nil
}

func (w *watchdog) tell(order string, group int) { fmt.Fprintln(w.orders, order, group) }
