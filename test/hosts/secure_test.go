//go:build hosts

package hosts_test

import (
	"strings"
	"testing"
)

// Each host has principals of its own, and only the NameNode knows of the key server.
func TestSecureHosts(t *testing.T) {
	c := startCluster(t, "spnego,kms,logs")
	c.do("hdfs", "-put", c.write(c.own("plain.txt"), "the spool is full\n"), "/zone/secret.txt")

	for _, mode := range []string{"cluster", "client"} {
		c.run("Spark reads an encryption zone in "+mode+" mode", func(c cluster) {
			job := c.sparkJob(mode, "read=/zone/secret.txt").exits(0)
			c.contains("the output", job.stdout(), "read [the spool is full")
			// Stock Spark would say "Submitted application".
			c.contains("the notes", job.stderr(), "submitted application_")
		})
	}
	c.run("workers on each node", func(c cluster) {
		job := c.workers("-n", "3", "--memory", "3g")
		job.started(3)
		job.lists(3)
		job.finishes()
		c.await("the log of a worker is read", func() bool {
			logs := c.bobbin("logs", "--executor", "1", job.id())
			<-logs.exited
			return strings.Contains(logs.stdout(), "done")
		})
	})
}
