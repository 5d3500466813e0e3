package allocator

import (
	"maps"
	"slices"

	"github.com/bobbin/bobbin/yarn"
)

// cluster is what grants have shown of the nodes.
//
// At each heartbeat of a node, the Capacity scheduler grants one container to an application
// that names no host, but as many as it can to one that names this host. So a job with more
// requests than the cluster has nodes starts sooner if it names them, and stays spread if it names all.
type cluster struct {
	ownHost string
	seen    map[string]bool
	// hosts are those of all nodes, or nil while any is unknown.
	hosts []string
}

// learn reports whether hosts has changed.
func (c *cluster) learn(response yarn.AllocateResponse) (changed bool) {
	for _, container := range response.Granted {
		c.seen[container.Node.Host] = true
	}
	var hosts []string
	switch {
	case len(c.seen) == response.NodeCount:
		hosts = slices.Sorted(maps.Keys(c.seen))
	case len(c.seen) == 0 && response.NodeCount == 1 && c.ownHost != "":
		hosts = []string{c.ownHost}
	}
	changed = !slices.Equal(hosts, c.hosts)
	c.hosts = hosts
	return changed
}

// spread adds the rows that would leave each host with as many executors as the others.
// A host that has its share still gets a row for one, as it would get one container without.
func (p *profile) spread(rows map[string]int, hosts []string, racks rackMap) {
	open := p.pending.anywhere
	if len(hosts) == 0 || open <= len(hosts) || p.pending.local > 0 {
		return
	}
	share := (p.Count + len(hosts) - 1) / len(hosts)
	for _, host := range hosts {
		rows[host] = min(max(share-p.onHost[host], 1), open)
		// A scheduler that does not wait for locality gives one node all that its rack's row allows.
		rack := racks.of(host)
		rows[rack] = max(rows[rack], rows[host])
	}
}
