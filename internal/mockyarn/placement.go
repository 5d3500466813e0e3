package mockyarn

import (
	"maps"
	"slices"

	hadooppb "github.com/bobbin/bobbin/proto/hadoop"
	"github.com/bobbin/bobbin/yarn"
)

// demand is an attempt's table of asks, by priority and then location. It has no row with a count of 0.
type demand map[int]map[string]yarn.Ask

func (d demand) set(ask yarn.Ask) {
	if d[ask.Priority] == nil {
		d[ask.Priority] = map[string]yarn.Ask{}
	}
	d[ask.Priority][ask.Location] = ask
	if ask.Count <= 0 {
		delete(d[ask.Priority], ask.Location)
	}
}

// take lowers the rows of the locations by one, if all of them have some demand.
func (d demand) take(priority int, locations []string) bool {
	rows := d[priority]
	if slices.ContainsFunc(locations, func(location string) bool { return rows[location].Count == 0 }) {
		return false
	}
	for _, location := range locations {
		ask := rows[location]
		ask.Count--
		d.set(ask)
	}
	return true
}

// placeAnywhere serves an attempt whose demand has changed.
func (c *Cluster) placeAnywhere(a *attempt) {
	c.place(a, slices.Concat(c.nodes[c.nextNode:], c.nodes[:c.nextNode]))
}

// offer hands out room that has come free on one node. No other node can have any that is wanted.
func (c *Cluster) offer(n *node) {
	for _, a := range slices.Clone(c.live) {
		c.place(a, []*node{n})
	}
}

// place grants all that fits: low priority numbers first, and for each the
// wanted hosts, then the wanted racks, then any node. It goes round the nodes
// and drops each that takes nothing, so the cost is that of nodes plus grants.
func (c *Cluster) place(a *attempt, nodes []*node) {
	for _, priority := range slices.Sorted(maps.Keys(a.demand)) {
		for skipped := range 3 {
			for open := slices.Clone(nodes); len(open) > 0 && a.demand[priority][yarn.AnyHost].Count > 0; {
				open = slices.DeleteFunc(open, func(n *node) bool {
					return !c.tryGrant(a, priority, n, []string{n.Host, n.Rack, yarn.AnyHost}[skipped:])
				})
			}
		}
	}
}

func (c *Cluster) tryGrant(a *attempt, priority int, n *node, locations []string) bool {
	ask := a.demand[priority][yarn.AnyHost]
	suits := n.state == hadooppb.NodeState_NODE_RUNNING && n.Label == ask.NodeLabel && !a.excluded[n.Host] && !a.excluded[n.Rack]
	if c.closed || !a.finished.IsZero() || !suits || !c.hasRoom(n, ask.Size) || !a.demand.take(priority, locations) {
		return false
	}
	c.nextNode = (n.index + 1) % len(c.nodes)
	c.grant(a, n, ask)
	return true
}
