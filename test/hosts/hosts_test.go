//go:build hosts

package hosts_test

import (
	"path/filepath"
	"slices"
	"testing"
)

// Each node has room for four of YARN's smallest containers. The label gpu is exclusive, and spot is not.
func TestHosts(t *testing.T) {
	const queues = "scheduler:yarn.scheduler.capacity.root."
	const preemption = "yarn.resourcemanager.monitor.capacity.preemption."
	excluded := filepath.Join(t.TempDir(), "excluded")
	cluster{T: t}.write(excluded, "")
	c := startCluster(t, "", "yarn.nodemanager.resource.memory-mb=4096", "yarn.resourcemanager.nodes.exclude-path="+excluded,
		// An ApplicationMaster tries for a minute to reach its driver, and must outlast that.
		"yarn.am.liveness-monitor.expiry-interval-ms=80000", "yarn.node-labels.enabled=true",
		"yarn.node-labels.fs-store.root-dir=file://"+t.TempDir(),
		queues+"default.capacity=70", queues+"default.maximum-am-resource-percent=1", queues+"small.capacity=30", queues+"small.maximum-capacity=50",
		queues+"accessible-node-labels.gpu.capacity=100", queues+"default.accessible-node-labels.gpu.capacity=100",
		queues+"accessible-node-labels.spot.capacity=100", queues+"default.accessible-node-labels.spot.capacity=100",
		"yarn.resourcemanager.scheduler.monitor.enable=true",
		preemption+"monitoring_interval=1000", preemption+"max_wait_before_kill=2000",
		preemption+"total_preemption_per_round=1", preemption+"natural_termination_factor=1")
	c.post("/add-node-labels", `{"nodeLabelInfo": [{"name": "gpu", "exclusivity": true}, {"name": "spot", "exclusivity": false}]}`)

	for _, test := range []struct {
		name string
		run  func(cluster)
	}{
		{"racks", racks},
		{"exclusive label", exclusiveLabel},
		{"shared label", sharedLabel},
		{"preemption", preemptionOfWorkers},
		{"two interfaces", twoInterfaces},
		{"port ranges", portRanges},
		{"closed ports", closedPorts},
		{"master out of reach", masterOutOfReach},
		{"partition", partition},
		// This costs a node, so it comes last.
		{"spark loses nodes", func(c cluster) { preemptionAndDecommissioning(c, excluded) }},
	} {
		c.run(test.name, func(c cluster) {
			c.await("the nodes are empty", func() bool { return !slices.ContainsFunc(c.nodes(), func(n node) bool { return n.NumContainers > 0 }) })
			c.label("", "", "")
			test.run(c)
		})
	}
}
