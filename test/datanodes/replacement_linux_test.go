//go:build integration && vendors

package datanodes

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/test/support/yarntest"
)

// Hadoop's client asks for a replacement when a pipeline of three has one node left, and fails if there is none.
func TestAPipelineThatLosesTwoNodesOfThree(t *testing.T) {
	const part = blockSize / 2
	c := start(t, 5)
	for _, step := range []struct {
		name     string
		replicas int
	}{{"with-nodes-to-spare", 3}, {"with-none", 1}} {
		system, name, tries := c.files(t), "/"+step.name, 0
		_, err := system.WriteFile(t.Context(), name, 0, func(w io.Writer) error {
			open := c.openReplicas(part)
			_, first := w.Write(c.data[:part])
			if tries++; tries == 1 {
				var pipeline []string
				yarntest.Await(t, "the first part", func() bool {
					pipeline = slices.DeleteFunc(c.openReplicas(part), func(path string) bool { return slices.Contains(open, path) })
					return len(pipeline) == 3
				})
				for _, replica := range pipeline[:2] {
					node, _, _ := strings.Cut(strings.TrimPrefix(replica, c.dir+"/data/"), "/")
					deploy(t, "kill", node)
				}
			}
			_, rest := w.Write(c.data[part:])
			return errors.Join(first, rest)
		})
		if err != nil || tries < 2 {
			t.Fatalf("%s: %v after %d tries", name, err, tries)
		}
		// The NameNode takes the killed nodes to be alive for ten minutes, and so makes no copies in their place.
		yarntest.Await(t, "the replicas of "+name, func() bool {
			least, err := filesystem.LeastReplicas(t.Context(), system, name)
			return err == nil && least == step.replicas
		})
		if stock := deploy(t, "hdfs", "-cat", name); !bytes.Equal(stock, c.data) {
			t.Errorf("%s: Hadoop's client reads %d other bytes", name, len(stock))
		}
	}
}

// openReplicas returns the files of those that are being written, and have this size.
func (c *cluster) openReplicas(size int64) []string {
	paths, _ := filepath.Glob(c.dir + "/data/dn*/disk/current/*/current/rbw/*")
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.Size() != size
	})
}
