//go:build hosts

package hosts_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin/bobbin/yarn"
)

// On three nodes the scheduler gives up on a rack as soon as on a host, so the rack is judged by the request that it holds.
func racks(c cluster) {
	if nodes := c.nodes(); nodes[0].Rack != "/rack-a" || nodes[1].Rack != "/rack-a" || nodes[2].Rack != "/rack-b" {
		c.Fatalf("the nodes are %+v", nodes)
	}
	filler := c.workers("-n", "3", "--memory", "3g")
	filler.started(3)
	job := c.sparkJob("cluster", "prefer="+node1+" hold=next prefer="+node3, "spark.executor.memoryOverhead=1g", "spark.executor.instances=0",
		"spark.dynamicAllocation.enabled=true", "spark.dynamicAllocation.shuffleTracking.enabled=true", "spark.dynamicAllocation.executorIdleTimeout=1s")
	asksFor := func(host, rack string) {
		asked := map[string]int{}
		job.await("it asks for "+host, func() bool {
			for _, row := range job.report().ResourceRequests {
				asked[row.ResourceName] = row.NumContainers
			}
			return asked[host] > 0
		})
		maps.DeleteFunc(asked, func(_ string, count int) bool { return count == 0 })
		if want := map[string]int{host: 1, rack: 1, "*": 1}; !maps.Equal(asked, want) {
			c.Errorf("the scheduler holds the request %v, want %v", asked, want)
		}
	}
	asksFor(node1, "/rack-a")
	filler.release("go." + node2)
	job.says("preferred " + node1 + ", ran on [" + node2 + "]")
	job.says("RACK_LOCAL")

	job.await("the idle executor is gone", func() bool {
		return !slices.ContainsFunc(job.status().Executors, func(e executor) bool { return e.State != "ended" })
	})
	// The scheduler would grant the next request on any node with room.
	must(c.T, os.Remove(filepath.Join(filler.meeting, "go."+node2)))
	c.bobbin("scale", filler.id(), "worker=4").exits(0)
	filler.started(4)
	job.release("next")
	asksFor(node3, "/rack-b")
	filler.release("go." + node3)
	c.contains("the output", job.exits(0).stdout(), "preferred "+node3+", ran on ["+node3+"]")
	filler.finishes()
}

func exclusiveLabel(c cluster) {
	c.label("", "spot", "") // this keeps the ApplicationMaster off the node that the workers are to fill
	labelled := c.workers("-n", "2", "--label", "gpu")
	labelled.waitsBecause(`a worker needs a node with the label "gpu", and none of the 3 usable has it`)
	c.label("", "gpu", "")
	if hosts := labelled.started(2); !slices.Equal(hosts, []string{node2, node2}) {
		c.Errorf("workers with the label run on %v", hosts)
	}
	c.bobbin("scale", labelled.id(), "worker=5").exits(0)
	labelled.started(4)
	labelled.says(`no node under the label "gpu" has that much free`)
	labelled.finishes()

	// The queue may use the label, but has no share of it.
	unshared := c.workers("--label", "gpu", "--queue", "small")
	plain := c.workers("-n", "3", "--memory", "3g")
	plain.waitsBecause("the gang can never fit", "8192 MB")
	unshared.waitsBecause("queue root.small", `"gpu"`)
}

// Workers that ask for no label may borrow the idle nodes of one that is not exclusive.
func sharedLabel(c cluster) {
	c.label("", "spot", "spot")
	first := c.workers("-n", "2", "--memory", "4g")
	if hosts := first.started(2); !slices.Equal(hosts, []string{node2, node3}) {
		c.Fatalf("the workers run on %v", hosts)
	}
	// Neither the node without a label nor the queue's part of it could ever hold these.
	second := c.workers("-n", "2", "--memory", "4g", "--queue", "small")
	second.waitsBecause("the cluster is full")
	first.finishes()
	second.started(2)

	// An ApplicationMaster may not borrow.
	c.label("spot", "spot", "spot")
	c.workers().waitsBecause("the ApplicationMaster needs a node without a label")
	second.finishes()
}

func preemptionOfWorkers(c cluster) {
	job := c.workers("-n", "11")
	job.started(11)
	rightful := c.workers("--queue", "small")
	rightful.started(1)
	job.says("It is replaced, which does not count as a restart")
	rightful.finishes()
	job.started(13)
	if !job.endedWith(yarn.ExitPreempted) || job.report().NumNonAMContainerPreempted == 0 {
		c.Errorf("nothing was preempted: %+v", job.status())
	}
	if done := strings.Count(job.finishes().stdout(), "] done\n"); done != 11 {
		c.Errorf("%d workers have finished, want 11", done)
	}
}

func (j *command) endedWith(status int) bool {
	return slices.ContainsFunc(j.status().Executors, func(e executor) bool { return e.ExitStatus == status })
}

// One failure of a task, an executor or a worker would end these jobs.
func preemptionAndDecommissioning(c cluster, excluded string) {
	job := c.sparkJob("cluster", "work=go", "spark.executor.instances=2", "spark.driver.memoryOverhead=3g", "spark.executor.memoryOverhead=2g",
		"spark.task.maxFailures=1", "spark.executor.maxNumFailures=1", "spark.decommission.enabled=true")
	job.started(2)
	rightful := c.workers("--queue", "small", "--memory", "2g")
	rightful.started(1)
	rightful.finishes()
	job.started(3)
	if !job.endedWith(yarn.ExitPreempted) {
		c.Errorf("no executor was preempted: %+v", job.status())
	}

	// The only room is beside the two executors.
	other := c.workers()
	leaving := other.started(1)[0]
	c.write(excluded, leaving)
	refresh := []string{"hadoop", "org.apache.hadoop.yarn.client.cli.RMAdminCLI", "-refreshNodes"}
	c.do(append(refresh, "-g", "3600", "-server")...)
	job.says("Decommission executors")
	c.contains("the output", job.finishes().stdout(), "sum 10")
	if !other.worksOn(leaving) {
		c.Errorf("the worker has not been left to finish on %s", leaving)
	}

	// The administrator waits no longer.
	c.do(refresh...)
	other.started(2)
	other.await("the first worker is gone", func() bool { return !other.worksOn(leaving) })
	c.contains("the notes", other.finishes().stderr(), "does not count as a restart")
}
