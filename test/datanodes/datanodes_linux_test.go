//go:build integration

package datanodes

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin/bobbin/internal/hadoop/site"
	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/test/support/testenv"
	"github.com/bobbin/bobbin/test/support/yarntest"
)

const (
	// writers is enough for a node to have each place in some pipeline.
	writers = 12
	// A file has four blocks, and a fault comes in the middle of the second.
	blockSize, fileSize, midway = 1 << 20, 3<<20 + 1<<18, 3 << 19
)

var must = yarntest.Must

type cluster struct {
	dir  string
	data []byte
}

func TestThreeDataNodes(t *testing.T) {
	testenv.Long(t)
	c := start(t, 3)
	t.Run("a busy NameNode", func(t *testing.T) {
		yarntest.Await(t, "a block that is reported late", func() bool {
			c.wantRead(t, c.write(t, "/", 0, nil), 3)
			return c.logged("namenode", "NotReplicatedYetException") > 0
		})
	})
	t.Run("a storage policy", func(t *testing.T) {
		deploy(t, "hdfs", "-mkdir", "/ssd", "/striped")
		deploy(t, "hadoop", "org.apache.hadoop.hdfs.tools.StoragePolicyAdmin", "-setStoragePolicy", "-path", "/ssd", "-policy", "ALL_SSD")
		before := c.bytesOn("disk")
		c.write(t, "/ssd/", 0, nil)
		if disk, ssd := c.bytesOn("disk")-before, c.bytesOn("ssd"); disk != 0 || ssd != 3*writers*fileSize {
			t.Errorf("the disks have taken %d bytes, and the SSDs %d", disk, ssd)
		}
	})
	t.Run("an erasure-coded folder", func(t *testing.T) {
		deploy(t, "hadoop", "org.apache.hadoop.hdfs.tools.ECAdmin", "-setPolicy", "-path", "/striped", "-policy", "RS-6-3-1024k")
		c.wantRead(t, c.write(t, "/striped/", 0, nil), 3)
		deploy(t, "hdfs", "-touchz", "/striped/stock")
		if _, err := c.files(t).Open(t.Context(), "/striped/stock"); err == nil || !strings.Contains(err.Error(), "erasure-coded") {
			t.Errorf("a striped file opens with %v", err)
		}
	})
	t.Run("killed in a block, and then dead", func(t *testing.T) {
		whole := c.write(t, "/", 0, nil)
		recovered := c.write(t, "/", midway, func() { deploy(t, "kill", "dn1") })
		c.wantRead(t, append(append(whole, recovered...), c.write(t, "/", 0, nil)...), 2)
		if stock := deploy(t, "hdfs", "-cat", recovered[0]); !bytes.Equal(stock, c.data) {
			t.Errorf("Hadoop's client reads %d other bytes", len(stock))
		}
		deploy(t, "restart", "dn1")
	})
	t.Run("hung", func(t *testing.T) {
		whole := c.write(t, "/", 0, nil)
		var others sync.WaitGroup
		names := c.write(t, "/", midway, func() {
			deploy(t, "pause", "dn2")
			others.Go(func() { c.wantRead(t, append(c.write(t, "/", 0, nil), whole...), 2) })
		})
		c.wantRead(t, names, 2)
		others.Wait()
		deploy(t, "restart", "dn2")
	})
	t.Run("hung as a block closes", func(t *testing.T) {
		names := c.write(t, "/", fileSize, func() { deploy(t, "pause", "dn3") })
		c.wantRead(t, names, 2)
		if c.logged("dn1", "Recover failed close") == 0 {
			t.Error("no block was recovered as it closed")
		}
		deploy(t, "restart", "dn3")
	})
	t.Run("full", func(t *testing.T) {
		c.wantRead(t, c.write(t, "/", midway, func() { c.fillUp(t, "dn1") }), 2)
	})
}

// start shortens the wait for a hung node, and has DataNodes report their blocks late.
func start(t *testing.T, nodes int) *cluster {
	dir, err := os.MkdirTemp("", "datanodes") //nolint:usetesting // the logs of a failure stay
	must(t, err)
	t.Setenv("CLUSTER_DIR", dir)
	t.Setenv("CLUSTER_WITH", "")
	t.Setenv("CLUSTER_DATANODES", strconv.Itoa(nodes))
	t.Cleanup(func() {
		deploy(t, "down")
		if t.Failed() {
			t.Log("the cluster's logs are in", dir)
		} else {
			must(t, os.RemoveAll(dir))
		}
	})
	volumes := "file://" + dir + "/data/${cluster.node}"
	deploy(t, "up", "hdfs:dfs.client.socket-timeout=4000", "hdfs:dfs.blockreport.incremental.intervalMsec=300", "hdfs:dfs.heartbeat.interval=1",
		"hdfs:dfs.namenode.redundancy.considerLoad=false", fmt.Sprint("hdfs:dfs.blocksize=", blockSize),
		"hdfs:dfs.datanode.data.dir=[DISK]"+volumes+"/disk,[SSD]"+volumes+"/ssd")
	c := &cluster{dir: dir, data: make([]byte, fileSize)}
	rand.Read(c.data)
	return c
}

func deploy(t *testing.T, args ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	cmd := exec.Command("../../deploy/cluster", args...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("deploy/cluster %v: %v\n%s", args, err, &complaints)
	}
	return output
}

// files returns a client that knows of no failure yet.
func (c *cluster) files(t *testing.T) filesystem.FS {
	config, err := site.Load(filepath.Join(c.dir, "conf"))
	must(t, err)
	set := filesystem.NewSet(config, filesystem.Options{MaxWait: time.Minute})
	t.Cleanup(func() { _ = set.Close() })
	system, _, err := set.Resolve(t.Context(), url.URL{Path: "/"})
	must(t, err)
	return system
}

// write makes files side by side, each in one try. Any fault comes when the DataNodes have that much of each.
func (c *cluster) write(t *testing.T, prefix string, at int, fault func()) (names []string) {
	var running sync.WaitGroup
	before, goOn := c.bytesOn("disk"), make(chan struct{})
	for range writers {
		name, system, tries := prefix+rand.Text(), c.files(t), 0
		names = append(names, name)
		running.Go(func() {
			_, err := system.WriteFile(t.Context(), name, 0, func(w io.Writer) error {
				tries++
				_, first := w.Write(c.data[:at])
				<-goOn
				_, rest := w.Write(c.data[at:])
				return errors.Join(first, rest)
			})
			if err != nil || tries != 1 {
				t.Errorf("%s: %v after %d tries", name, err, tries)
			}
		})
	}
	const recovery = "updatePipeline("
	recoveries := c.logged("namenode", recovery)
	defer func() {
		close(goOn)
		if running.Wait(); fault != nil && c.logged("namenode", recovery) == recoveries {
			t.Error("the fault has broken no pipeline")
		}
	}()
	if fault != nil {
		yarntest.Await(t, "the first parts", func() bool { return c.bytesOn("disk") >= before+3*writers*at })
		fault()
	}
	return names
}

func (c *cluster) wantRead(t *testing.T, names []string, replicas int) {
	var running sync.WaitGroup
	for _, name := range names {
		system := c.files(t)
		running.Go(func() {
			if got, err := filesystem.ReadBytes(t.Context(), system, name, 2*fileSize); err != nil || !bytes.Equal(got, c.data) {
				t.Errorf("%s: read %d other bytes, %v", name, len(got), err)
			}
		})
	}
	running.Wait()
	system := c.files(t)
	for _, name := range names {
		yarntest.Await(t, "the replicas of "+name, func() bool {
			least, err := filesystem.LeastReplicas(t.Context(), system, name)
			return err == nil && least >= replicas
		})
	}
}

// bytesOn sums up the blocks on one volume of each DataNode.
func (c *cluster) bytesOn(volume string) (total int) {
	_ = filepath.WalkDir(filepath.Join(c.dir, "data"), func(path string, entry fs.DirEntry, _ error) error {
		if strings.Contains(path, "/"+volume+"/") && strings.HasPrefix(entry.Name(), "blk_") && filepath.Ext(path) == "" {
			if info, err := entry.Info(); err == nil {
				total += int(info.Size())
			}
		}
		return nil
	})
	return total
}

// fillUp lets no file of a DataNode's grow, which the NameNode cannot see coming.
func (c *cluster) fillUp(t *testing.T, node string) {
	text, err := os.ReadFile(filepath.Join(c.dir, node+".pid"))
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(t, err)
	must(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{}, nil))
}

// logged counts a text in a daemon's log.
func (c *cluster) logged(daemon, text string) int {
	log, _ := os.ReadFile(filepath.Join(c.dir, "logs", daemon+".log"))
	return bytes.Count(log, []byte(text))
}
