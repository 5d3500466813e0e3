package mockyarn

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/bobbin/bobbin/yarn"
)

// container has two ends. It is complete when the ResourceManager no longer
// holds it, and has exited when its node has seen the process go. An exit
// leads to completion, and a revocation to an exit.
type container struct {
	yarn.Container
	attempt *attempt
	node    *node
	// forgotten says that the ResourceManager restarted between the grant and the start.
	forgotten bool

	// launch is nil until the container is started.
	launch *yarn.LaunchContext
	// interrupt asks the process to end.
	interrupt context.CancelFunc
	// status is the node's view. From a stop on, it holds the reason for that.
	status  yarn.ContainerStatus
	stopped bool
}

func (k *container) running() bool { return k.launch != nil && !k.status.Complete }

func (k *container) logDir() string {
	return filepath.Join(k.node.dir, "logs", k.ID.Attempt.Application.String(), k.ID.String())
}

func inOrder(containers map[yarn.ContainerID]*container) []*container {
	return slices.SortedFunc(maps.Values(containers), func(a, b *container) int { return a.ID.Compare(b.ID) })
}

func (c *Cluster) grant(a *attempt, n *node, ask yarn.Ask) {
	const epochShift = 40
	a.granted++
	id := yarn.ContainerID{Attempt: a.id, Number: c.epoch<<epochShift | a.granted}
	k := &container{
		Container: yarn.Container{
			ID: id, Node: n.id, WebAddress: c.nodeWebAddress(), Size: ask.Size, Priority: ask.Priority,
			Token: c.issue(claims{Kind: kindContainer, Attempt: a.id, Node: n.id, Container: id.Number}),
		},
		attempt: a, node: n, status: yarn.ContainerStatus{ID: id, ExitStatus: yarn.ExitUnknown},
	}
	c.containers[id], a.held[id], n.held[id] = k, k, k
	n.used.add(1, k.Size)
	if a.needsAM() {
		a.am = k
		c.launchAM(k)
	} else {
		a.grants = append(a.grants, k)
	}
}

// free takes a container off the ResourceManager's books, and reports whether it was on them.
func (k *container) free() bool {
	if k.node.held[k.ID] == nil {
		return false
	}
	delete(k.node.held, k.ID)
	delete(k.attempt.held, k.ID)
	k.node.used.add(-1, k.Size)
	return true
}

func (c *Cluster) complete(k *container, exitStatus int, diagnostics string) {
	if !k.free() || c.closed {
		return
	}
	status := yarn.ContainerStatus{ID: k.ID, Complete: true, ExitStatus: exitStatus, Diagnostics: diagnostics}
	switch a := k.attempt; {
	case !a.finished.IsZero():
	case k == a.am:
		c.amEnded(a, status)
	default:
		a.completions = append(a.completions, status)
	}
	c.offer(k.node)
}

// revoke is the ResourceManager's way to end a container. It does not wait for the process.
func (c *Cluster) revoke(k *container, exitStatus int, diagnostics string) {
	c.complete(k, exitStatus, diagnostics)
	c.stop(k, yarn.ExitKilledByRM, "Container Killed by ResourceManager")
}

func (c *Cluster) launch(k *container, launch yarn.LaunchContext) {
	k.launch = &launch
	if c.options.NoProcesses {
		return
	}
	ctx, interrupt := context.WithCancel(context.Background())
	k.interrupt = interrupt
	run := c.newRun(k)
	c.running.Go(func() {
		defer interrupt()
		exitStatus, diagnostics := run.toEnd(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.exited(k, exitStatus, diagnostics)
	})
}

// stop is a node's way to end a container. The first reason given stands in for the process's exit code.
func (c *Cluster) stop(k *container, exitStatus int, diagnostics string) {
	if !k.running() || k.stopped {
		return
	}
	k.stopped, k.status.ExitStatus, k.status.Diagnostics = true, exitStatus, stamped(diagnostics)
	if k.interrupt == nil {
		c.exited(k, exitStatus, "")
	} else {
		k.interrupt()
	}
}

func (c *Cluster) exited(k *container, exitStatus int, diagnostics string) {
	if !k.stopped {
		k.status.ExitStatus = exitStatus
	}
	k.status.Complete = true
	k.status.Diagnostics += diagnostics
	c.complete(k, k.status.ExitStatus, k.status.Diagnostics)
}

// stamped makes one entry of a container's diagnostics.
func stamped(text string) string { return time.Now().Format("[2006-01-02 15:04:05.000]") + text + "\n" }
