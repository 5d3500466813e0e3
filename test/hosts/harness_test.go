//go:build hosts

package hosts_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin/bobbin/internal/hadoop/site"
	"github.com/bobbin/bobbin/test/support/testenv"
	"github.com/bobbin/bobbin/test/support/yarntest"
)

const node1, node2, node3 = "node1.bobbin.test", "node2.bobbin.test", "node3.bobbin.test"

var must = yarntest.Must

// cluster is one that deploy/cluster has started with the feature hosts, as one test sees it.
type cluster struct {
	*testing.T
	dir, spark, web string
}

// startCluster keeps the folder if the test fails. It puts Bobbin and the jobs where only the gateway sees them.
func startCluster(t *testing.T, features string, settings ...string) cluster {
	t.Helper()
	homes := testenv.SparkHomes(t)
	dir, err := filepath.Abs(fmt.Sprintf("../../build/_cluster.%s.%d", t.Name(), os.Getpid()))
	must(t, err)
	c := cluster{T: t, dir: dir, spark: homes[len(homes)-1]}
	t.Cleanup(func() {
		namespaces := c.namespaces()
		c.do("down")
		for _, path := range namespaces {
			if _, err := os.Stat(path); err == nil {
				t.Errorf("down has left %s", path)
			}
		}
		if t.Failed() {
			t.Logf("the cluster's logs are in %s", dir)
		} else {
			must(t, os.RemoveAll(dir))
		}
	})
	up := c.script(append([]string{"up"}, settings...)...)
	// Daemons that live for minutes gain nothing from the second compiler.
	up.Env = append(up.Env, "CLUSTER_WITH=hosts,"+features, "JDK_JAVA_OPTIONS=-XX:TieredStopAtLevel=1")
	c.output(up)

	config, err := site.Load(filepath.Join(dir, "conf"))
	must(t, err)
	c.web, err = config.Get("yarn.resourcemanager.webapp.address")
	must(t, err)
	build := exec.Command("go", "build", "-trimpath", "-tags", "grpcnotrace", "-ldflags", "-s -w", "-o", c.own("")+"/", "../../cmd/...")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	c.output(build)
	c.output(exec.Command("cp", "../../bridge/bobbin-bridge.jar", c.own("")))
	c.output(exec.Command("javac", "--release", "8", "-proc:none", "-d", c.own("classes"), "-cp", c.spark+"/jars/*", "testdata/Job.java"))
	c.output(exec.Command("jar", "cfe", c.own("job.jar"), "Job", "-C", c.own("classes"), "."))
	c.write(c.own("spark-defaults.conf"), "spark.master yarn\nspark.driver.memory 512m\nspark.executor.memory 512m\nspark.executor.instances 1\n"+
		"spark.ui.enabled false\nspark.yarn.maxAppAttempts 1\nspark.yarn.jars local:"+c.spark+"/jars/*\n")
	return c
}

func (c cluster) namespaces() (paths []string) {
	script, _ := os.ReadFile(filepath.Join(c.dir, "hosts", "gateway"))
	if prefix := regexp.MustCompile(`bobbin-\d+-`).Find(script); prefix != nil {
		paths, _ = filepath.Glob("/run/netns/" + string(prefix) + "*")
	}
	return paths
}

func (c cluster) run(name string, test func(cluster)) {
	c.Run(name, func(t *testing.T) { test(cluster{t, c.dir, c.spark, c.web}) })
}

// own returns a path that only the gateway sees.
func (c cluster) own(name string) string { return filepath.Join(c.dir, "gateway", name) }

func (c cluster) write(path, content string) string {
	c.Helper()
	must(c.T, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func (c cluster) output(cmd *exec.Cmd) string {
	c.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		c.Fatalf("%v: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func (c cluster) script(args ...string) *exec.Cmd {
	cmd := exec.Command("../../deploy/cluster", args...)
	// Nothing may name a cluster, a Spark or a proxy of the developer's.
	cmd.Env = slices.DeleteFunc(os.Environ(), regexp.MustCompile(`^(CLUSTER|HADOOP|YARN|SPARK|KRB5)`).MatchString)
	cmd.Env = append(cmd.Env, "CLUSTER_DIR="+c.dir)
	return cmd
}

// do runs a command of deploy/cluster.
func (c cluster) do(args ...string) string {
	c.Helper()
	return c.output(c.script(args...))
}

// until undoes a firewall or a cut when the test ends.
func (c cluster) until(args ...string) {
	c.Helper()
	c.do(args...)
	c.Cleanup(func() { c.do("open", args[1]) })
}

// curl asks the ResourceManager's web port from the gateway.
func (c cluster) curl(path string, args ...string) string {
	c.Helper()
	return c.do(append([]string{"on", "gateway", "curl", "-sS", "--fail-with-body", "--noproxy", "*", "http://" + c.web + path}, args...)...)
}

func (c cluster) get(path string, reply any) {
	c.Helper()
	must(c.T, json.Unmarshal([]byte(c.curl("/ws/v1/cluster"+path)), reply))
}

func (c cluster) post(path, body string) {
	c.Helper()
	c.curl("/ws/v1/cluster"+path+"?user.name=admin", "-H", "Content-Type: application/json", "-d", body)
}

type node struct {
	ID, NodeHostName, Rack, State string
	NumContainers                 int
}

func (c cluster) nodes() []node {
	var reply struct{ Nodes struct{ Node []node } }
	c.get("/nodes", &reply)
	slices.SortFunc(reply.Nodes.Node, func(a, b node) int { return strings.Compare(a.ID, b.ID) })
	return reply.Nodes.Node
}

// label gives each of the three nodes a label, or with "" none.
func (c cluster) label(labels ...string) {
	c.Helper()
	var entries []map[string]any
	for i, n := range c.nodes() {
		entries = append(entries, map[string]any{"nodeId": n.ID, "labels": strings.Fields(labels[i])})
	}
	body, err := json.Marshal(map[string]any{"nodeToLabels": entries})
	must(c.T, err)
	c.post("/replace-node-to-labels", string(body))
}

// await is slower to ask than yarntest's, as most questions here start a process.
func (c cluster) await(what string, done func() bool) {
	c.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(300 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (c cluster) contains(what, text string, parts ...string) {
	c.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

// command is a bobbin on the gateway.
type command struct {
	cluster
	cmd    *exec.Cmd
	exited chan struct{}
	// meeting is a folder that all hosts see. It has the command's stdout and stderr, and the files by which its job meets the test.
	meeting string
}

// bobbin starts a command, with its meeting folder in place of MEETING.
func (c cluster) bobbin(args ...string) *command {
	c.Helper()
	meeting, err := os.MkdirTemp(c.dir, "meeting")
	must(c.T, err)
	// Containers may run as another user.
	must(c.T, os.Chmod(meeting, os.ModeSticky|0o777))
	words := []string{"on", "gateway", "env", "HOME=" + c.own(""), "SPARK_HOME=" + c.spark, "SPARK_CONF_DIR=" + c.own(""), c.own("bobbin")}
	for _, arg := range args {
		words = append(words, strings.ReplaceAll(arg, "MEETING", meeting))
	}
	j := &command{cluster: c, cmd: c.script(words...), exited: make(chan struct{}), meeting: meeting}
	stdout, errOut := os.Create(filepath.Join(meeting, "stdout"))
	stderr, errErr := os.Create(filepath.Join(meeting, "stderr"))
	must(c.T, errors.Join(errOut, errErr))
	j.cmd.Stdout, j.cmd.Stderr, j.cmd.SysProcAttr = stdout, stderr, &syscall.SysProcAttr{Setpgid: true}
	must(c.T, errors.Join(j.cmd.Start(), stdout.Close(), stderr.Close()))
	go func() {
		_ = j.cmd.Wait()
		close(j.exited)
	}()
	if args[0] == "run" || args[0] == "submit" {
		c.Cleanup(j.end)
	}
	return j
}

func (j *command) end() {
	if j.Failed() {
		stderr := j.stderr()
		j.Logf("%v\nstdout:\n%s\nstderr:\n%s", j.cmd.Args[8:], j.stdout(), stderr[max(0, len(stderr)-3000):])
	}
	if j.running() {
		_ = syscall.Kill(-j.cmd.Process.Pid, syscall.SIGKILL)
		if id := applicationID.FindString(j.stderr()); id != "" {
			<-j.bobbin("kill", id).exited
		}
	}
}

// worker says where it is, and runs until the test makes the file go, or go.HOST.
const worker = `echo "on $BOBBIN_HOST"; echo $$ >"$MEET/on.$BOBBIN_HOST.$BOBBIN_CONTAINER"
until [ -e "$MEET/go" ] || [ -e "$MEET/go.$BOBBIN_HOST" ]; do sleep 0.3; done; echo done`

func (c cluster) workers(flags ...string) *command {
	c.Helper()
	return c.bobbin(slices.Concat([]string{"run", "--env", "MEET=MEETING"}, flags, []string{"--", "sh", "-c", worker})...)
}

// sparkJob submits testdata/Job.java.
func (c cluster) sparkJob(mode, steps string, settings ...string) *command {
	c.Helper()
	args := []string{"submit", "--deploy-mode", mode, "--conf", "spark.test.dir=MEETING"}
	for _, setting := range settings {
		args = append(args, "--conf", setting)
	}
	return c.bobbin(slices.Concat(args, []string{c.own("job.jar")}, strings.Fields(steps))...)
}

func (j *command) read(name string) string {
	data, err := os.ReadFile(filepath.Join(j.meeting, name))
	must(j.T, err)
	return string(data)
}

func (j *command) stdout() string      { return j.read("stdout") }
func (j *command) stderr() string      { return j.read("stderr") }
func (j *command) release(name string) { j.write(filepath.Join(j.meeting, name), "") }

func (j *command) running() bool {
	select {
	case <-j.exited:
		return false
	default:
		return true
	}
}

func (j *command) exits(code int) *command {
	j.Helper()
	j.cluster.await("the command exits", func() bool { return !j.running() })
	if got := j.cmd.ProcessState.ExitCode(); got != code {
		j.Fatalf("%v exits with %d, want %d\n%s", j.cmd.Args[8:], got, code, j.stderr())
	}
	return j
}

// finishes lets a job's work end, and wants it to succeed.
func (j *command) finishes() *command {
	j.Helper()
	j.release("go")
	return j.exits(0)
}

// await waits for something that the command is to bring about while it runs.
func (j *command) await(what string, done func() bool) {
	j.Helper()
	j.cluster.await(what, func() bool {
		running := j.running()
		if done() {
			return true
		}
		if !running {
			j.Fatalf("the command ended before %s", what)
		}
		return false
	})
}

func (j *command) says(text string) {
	j.Helper()
	j.await("it says "+text, func() bool { return strings.Contains(j.stdout()+j.stderr(), text) })
}

var applicationID = regexp.MustCompile(`application_\d+_\d+`)

func (j *command) id() string {
	j.Helper()
	j.says("application_")
	return applicationID.FindString(j.stderr())
}

// started waits until so many workers or executors have ever begun their work, and returns their hosts in order.
func (j *command) started(count int) (hosts []string) {
	j.Helper()
	j.await(fmt.Sprintf("%d have begun to work", count), func() bool {
		marks, _ := filepath.Glob(filepath.Join(j.meeting, "on.*"))
		hosts = nil
		for _, mark := range marks {
			hosts = append(hosts, strings.TrimPrefix(strings.TrimSuffix(filepath.Base(mark), filepath.Ext(mark)), "on."))
		}
		return len(hosts) >= count
	})
	return hosts
}

// worksOn reports whether a worker of the job is alive on that host.
func (j *command) worksOn(host string) bool {
	marks, _ := filepath.Glob(filepath.Join(j.meeting, "on."+host+".*"))
	return slices.ContainsFunc(marks, func(mark string) bool {
		line, _ := os.ReadFile("/proc/" + strings.TrimSpace(j.read(filepath.Base(mark))) + "/cmdline")
		return strings.Contains(string(line), "BOBBIN_HOST")
	})
}

type executor struct {
	Host, State string
	ExitStatus  int
}

type status struct {
	State, Waiting string
	Attempt        int
	Executors      []executor
}

func (j *command) status() (s status) {
	j.Helper()
	must(j.T, json.Unmarshal([]byte(j.bobbin("status", "--json", j.id()).exits(0).stdout()), &s))
	return s
}

// lists wants the ApplicationMaster's own account of so many running executors.
func (j *command) lists(count int) {
	j.Helper()
	reply := j.bobbin("status", j.id()).exits(0)
	if got := strings.Count(reply.stdout(), ".bobbin.test  "); got < count {
		j.Fatalf("status lists %d executors, want %d:\n%s%s", got, count, reply.stdout(), reply.stderr())
	}
}

// waitsBecause checks the first reason that the submitter gives.
func (j *command) waitsBecause(parts ...string) {
	j.Helper()
	j.says("waiting: ")
	j.contains("the reason", regexp.MustCompile(`waiting: .*`).FindString(j.stderr()), parts...)
}

type report struct {
	AMHostHTTPAddress string
	ResourceRequests  []struct {
		ResourceName  string
		NumContainers int
	}
	NumNonAMContainerPreempted int
}

func (j *command) report() report {
	var reply struct{ App report }
	j.get("/apps/"+j.id(), &reply)
	return reply.App
}

func (j *command) masterHost() string {
	host, _, _ := strings.Cut(j.report().AMHostHTTPAddress, ":")
	return host
}
