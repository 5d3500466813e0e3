package am

import (
	"github.com/bobbin/bobbin/allocator"
	"github.com/bobbin/bobbin/yarn"
)

// launchQueue holds the executors that wait for a call to their NodeManager.
// Nodes take turns, and none gets more than a share of the calls under way.
type launchQueue struct {
	limit, nodeLimit int
	underWay         int
	nodes            map[yarn.NodeID]*nodeLaunches
	// turns holds each node that has an executor waiting and room to launch it.
	turns []*nodeLaunches
}

type nodeLaunches struct {
	waiting  []allocator.Executor
	underWay int
	hasTurn  bool
}

func newLaunchQueue(limit int) launchQueue {
	return launchQueue{limit: limit, nodeLimit: max(1, limit/5), nodes: map[yarn.NodeID]*nodeLaunches{}}
}

func (q *launchQueue) add(executor allocator.Executor) {
	node := q.nodes[executor.Container.Node]
	if node == nil {
		node = &nodeLaunches{}
		q.nodes[executor.Container.Node] = node
	}
	node.waiting = append(node.waiting, executor)
	q.offerTurn(node)
}

// take returns the next executor to launch, if there is one and room for it. Call done after the launch.
func (q *launchQueue) take() (executor allocator.Executor, ok bool) {
	if q.underWay == q.limit || len(q.turns) == 0 {
		return executor, false
	}
	node := q.turns[0]
	q.turns[0] = nil // or the array would keep every node that ever waited
	q.turns, node.hasTurn = q.turns[1:], false
	executor, node.waiting = node.waiting[0], node.waiting[1:]
	q.underWay++
	node.underWay++
	q.offerTurn(node)
	return executor, true
}

func (q *launchQueue) done(executor allocator.Executor) {
	node := q.nodes[executor.Container.Node]
	q.underWay--
	node.underWay--
	if node.underWay == 0 && len(node.waiting) == 0 {
		delete(q.nodes, executor.Container.Node)
	}
	q.offerTurn(node)
}

func (q *launchQueue) offerTurn(node *nodeLaunches) {
	if !node.hasTurn && len(node.waiting) > 0 && node.underWay < q.nodeLimit {
		q.turns, node.hasTurn = append(q.turns, node), true
	}
}
