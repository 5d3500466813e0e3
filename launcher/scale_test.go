package launcher_test

import (
	"bufio"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/bobbin/bobbin/internal/hadoop/site"
	"github.com/bobbin/bobbin/internal/link/control"
	"github.com/bobbin/bobbin/internal/mockyarn"
	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/internal/store/staging"
	"github.com/bobbin/bobbin/launcher"
	controlpb "github.com/bobbin/bobbin/proto/control"
	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/yarn"
)

// envFollower makes this test program one that follows the applications in its arguments.
const envFollower = "BOBBIN_TEST_FOLLOWER"

func init() {
	if os.Getenv(envFollower) != "" {
		followAll(os.Args[1:])
		os.Exit(0)
	}
}

// followAll prints a line once it is in touch with every ApplicationMaster, and its peak memory in KiB once all have ended.
func followAll(ids []string) {
	ctx := context.Background()
	l := orPanic(launcher.New(ctx, launcher.Options{}))
	var inTouch, ended sync.WaitGroup
	for _, id := range ids {
		app, touched := orPanic(l.Application(ctx, orPanic(yarn.ParseApplicationID(id)))), sync.OnceFunc(inTouch.Done)
		inTouch.Add(1)
		ended.Go(func() {
			orPanic(app.Wait(ctx, launcher.WaitOptions{OnChange: func(status launcher.Status) {
				if status.Progress != nil {
					touched()
				}
			}}))
		})
	}
	inTouch.Wait()
	fmt.Println("following")
	ended.Wait()
	fmt.Println(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(orPanic(os.ReadFile("/proc/self/status")))[1]))
}

// steadyAttempt is an ApplicationMaster with nothing new to say.
type steadyAttempt struct{ control.Attempt }

func (steadyAttempt) Summary() *controlpb.Summary { return &controlpb.Summary{Wanted: 1, Running: 1} }

// BenchmarkFollowMany has a program of its own follow running applications, with a connection to each one's ApplicationMaster.
// It gives that program's peak memory on Linux, its calls to the ResourceManager while nothing happens, and how late it sees the last end.
func BenchmarkFollowMany(b *testing.B) {
	for _, count := range []int{100, 1000} {
		b.Run(fmt.Sprint("applications=", count), func(b *testing.B) {
			for b.Loop() {
				followMany(b, count)
			}
		})
	}
}

func followMany(b *testing.B, count int) {
	const user, watched = "alice", 5 * time.Second
	ctx, dir := b.Context(), b.TempDir()
	cluster := orPanic(mockyarn.Start(mockyarn.Options{Dir: filepath.Join(dir, "cluster"), NoProcesses: true}))
	defer cluster.Close()
	rm := rmclient.New(rmclient.Options{Addresses: cluster.Site().ClientAddresses, User: user})
	defer rm.Close()
	systems := filesystem.NewSet(orPanic(site.Load(cluster.ConfDir())), filesystem.Options{})
	defer func() { _ = systems.Close() }()
	stagingDir := url.URL{Scheme: "file", Path: filepath.Join(dir, "staging")}
	orPanic(0, os.WriteFile(filepath.Join(dir, "spark-defaults.conf"), []byte("spark.yarn.stagingDir "+stagingDir.String()), 0o600))

	follower := exec.CommandContext(ctx, orPanic(os.Executable()))
	follower.Env = []string{envFollower + "=1", "HADOOP_CONF_DIR=" + cluster.ConfDir(), "SPARK_CONF_DIR=" + dir, "HADOOP_USER_NAME=" + user}
	follower.Stderr = os.Stderr
	masters := map[yarn.ApplicationID]*control.Server{}
	for range count {
		id, _, err := rm.NewApplication(ctx)
		orPanic(0, err)
		report := orPanic(rm.Submit(ctx, yarn.Submission{ID: id, Unmanaged: true}))
		scheduler := rmclient.NewScheduler(rmclient.Options{Addresses: cluster.Site().SchedulerAddresses}, *report.AMToken)
		orPanic(scheduler.Register(ctx, rmclient.Registration{Port: -1}))
		scheduler.Close()

		key := control.NewKey()
		masters[id] = orPanic(control.Serve(key, "127.0.0.1", control.Ports{}, steadyAttempt{}, ""))
		staged := staging.Dir(*stagingDir.JoinPath(user), id)
		folder := orPanic(control.FolderIn(ctx, systems, staged))
		orPanic(0, os.MkdirAll(staged.Path, 0o700))
		orPanic(0, folder.Create(ctx, key))
		orPanic(0, folder.Announce(ctx, 1, fmt.Sprint("127.0.0.1:", masters[id].Port())))
		follower.Args = append(follower.Args, id.String())
	}
	lines := bufio.NewScanner(orPanic(follower.StdoutPipe()))
	orPanic(0, follower.Start())
	if !lines.Scan() {
		b.Fatal("the program has ended before it followed all applications")
	}

	before := len(cluster.Calls())
	time.Sleep(watched)
	b.ReportMetric(float64(len(cluster.Calls())-before)/watched.Seconds(), "calls/s")

	for id, master := range masters {
		orPanic(0, rm.Kill(ctx, id, ""))
		master.Drain(ctx)
	}
	lastEnd := time.Now()
	lines.Scan()
	b.ReportMetric(time.Since(lastEnd).Seconds(), "s-late")
	b.ReportMetric(orPanic(strconv.ParseFloat(lines.Text(), 64))*1024/1e6, "peak-MB")
	orPanic(0, follower.Wait())
}
