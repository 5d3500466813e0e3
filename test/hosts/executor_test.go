//go:build hosts && lce

package hosts_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The accounts that deploy/lib/lce.sh gives the nodes.
const yarnUID, aliceUID = "61000", "61001"

func TestLinuxContainerExecutor(t *testing.T) {
	c := startCluster(t, "lce,spnego,logs")
	for _, name := range []string{"nm0", "nm1", "nm2"} {
		pid, err := os.ReadFile(filepath.Join(c.dir, name+".pid"))
		must(t, err)
		if got := uids("/proc/" + strings.TrimSpace(string(pid))); !slices.Equal(got, []string{yarnUID}) {
			t.Fatalf("%s runs as %v, want %s", name, got, yarnUID)
		}
	}

	c.run("Spark in cluster mode", func(c cluster) {
		job := c.sparkJob("cluster", "work=go")
		job.started(1)
		job.runsAsAlice(2)
		c.contains("the output", job.finishes().stdout(), "sum 10")
		// Stock Spark would say "Submitted application".
		c.contains("the notes", job.stderr(), "submitted application_")
		job.leavesNothing()
	})
	c.run("workers", func(c cluster) {
		job := c.workers("-n", "2")
		job.started(2)
		job.runsAsAlice(3)
		c.contains("the output", job.finishes().stdout(), "[0] done", "[1] done")
		job.leavesNothing()
		// The NodeManager, which is not root, had to read this from alice's file.
		c.contains("a worker's log", c.bobbin("logs", "--executor", "1", job.id()).exits(0).stdout(), "done")
	})
}

// uids returns the real, effective, saved and file system uids of a process, without repeats. One that has ended has none.
func uids(process string) []string {
	status, _ := os.ReadFile(process + "/status")
	return slices.Compact(strings.Fields(strings.TrimPrefix(regexp.MustCompile(`Uid:.*`).FindString(string(status)), "Uid:")))
}

// containers returns the container of each of the job's processes, by its folder in /proc.
func (j *command) containers() map[string]string {
	variable := regexp.MustCompile(`CONTAINER_ID=(container` + strings.TrimPrefix(j.id(), "application") + `\w+)`)
	found := map[string]string{}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		environment, _ := os.ReadFile(process + "/environ")
		if match := variable.FindSubmatch(environment); match != nil {
			found[process] = string(match[1])
		}
	}
	return found
}

// runsAsAlice wants so many containers, the ApplicationMaster's among them, with no process of another user.
func (j *command) runsAsAlice(count int) {
	j.Helper()
	seen := map[string]bool{}
	for process, container := range j.containers() {
		if got := uids(process); slices.Equal(got, []string{aliceUID}) {
			seen[container] = true
		} else if len(got) > 0 {
			j.Errorf("%s of %s runs as %v, want %s", process, container, got, aliceUID)
		}
	}
	if len(seen) != count {
		j.Errorf("alice has the containers %v, want %d", seen, count)
	}
}

func (j *command) leavesNothing() {
	j.Helper()
	j.cluster.await("the job's processes have ended", func() bool { return len(j.containers()) == 0 })
	for _, folder := range []string{"local/usercache/alice/appcache", "logs"} {
		j.cluster.await("the nodes' "+folder+" is empty", func() bool {
			left, _ := filepath.Glob(filepath.Join(j.dir, "nm?", folder, "*"))
			return len(left) == 0
		})
	}
	if home := j.do("hdfs", "-ls", "-R", "/user/alice"); strings.Contains(home, j.id()) {
		j.Errorf("the staging folder is left:\n%s", home)
	}
}
