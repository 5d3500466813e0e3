package allocator

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/bobbin/bobbin/yarn"
)

// rackMap gives the rack of each host.
type rackMap map[string]string

func (m rackMap) of(host string) string { return cmp.Or(m[host], yarn.DefaultRack) }

// demand is a profile's open requests, one for each missing container. A local
// request names hosts that it would like, but any node may serve it.
//
// Only sums are kept, as in the ResourceManager's own table. A list of requests,
// each with its hosts, would grow with executors times hosts.
type demand struct {
	anywhere, local int
	// hosts is how many local requests name each host. Taking a request does not
	// visit every host, so until the next keep a count may exceed local.
	hosts map[string]int
}

func (d *demand) total() int { return d.anywhere + d.local }

// keep cuts the local requests down to at most limit, and to the preferred hosts.
func (d *demand) keep(limit int, preferred map[string]int) {
	d.local = min(d.local, limit)
	mentions := 0
	for host, count := range d.hosts {
		count = min(count, d.local)
		if count == 0 || preferred[host] == 0 {
			delete(d.hosts, host)
			continue
		}
		d.hosts[host] = count
		mentions += count
	}
	d.local = min(d.local, mentions)
}

// hostNeeds is how many more executors each host should get. The executors that
// the local tasks would fill are shared out by each host's tasks, less those
// that it has and its share of the open requests.
func hostNeeds(target Target, onHost map[string]int, pending demand) map[string]int {
	executors := math.Ceil(float64(target.LocalTasks) / float64(target.TasksPerExecutor))
	allTasks, allMentions := sum(target.HostTasks), sum(pending.hosts)
	needs := map[string]int{}
	for host, tasks := range target.HostTasks {
		has := float64(onHost[host])
		if allMentions > 0 {
			has += float64(pending.hosts[host]) * float64(pending.local) / float64(allMentions)
		}
		if need := math.Ceil(float64(tasks)*executors/float64(allTasks) - has); need > 0 {
			needs[host] = int(need)
		}
	}
	return needs
}

// localise makes requests local until they cover the needs. The neediest host is
// named by all the new local requests, and the others in proportion.
func (d *demand) localise(needs map[string]int) {
	requests := min(d.anywhere, sum(needs))
	if requests == 0 {
		return
	}
	largest := slices.Max(slices.Collect(maps.Values(needs)))
	if d.hosts == nil {
		d.hosts = make(map[string]int, len(needs))
	}
	for host, need := range needs {
		d.hosts[host] += int(math.Ceil(float64(need) * float64(requests) / float64(largest)))
	}
	d.anywhere -= requests
	d.local += requests
}

// takeOnHost closes a request that names host, if there is one.
func (d *demand) takeOnHost(host string) bool {
	count := min(d.hosts[host], d.local)
	if count == 0 {
		return false
	}
	d.hosts[host] = count - 1
	d.local--
	return true
}

// takeLocal closes a local request, if there is one.
func (d *demand) takeLocal() bool {
	if d.local == 0 {
		return false
	}
	d.local--
	return true
}

// takeAny closes a request, if there is one, and spares the local ones while it can.
func (d *demand) takeAny() {
	if d.anywhere > 0 {
		d.anywhere--
	} else {
		d.takeLocal()
	}
}

// rackCounts is how many requests could be served by a named host in each rack.
func (d *demand) rackCounts(racks rackMap) map[string]int {
	counts := map[string]int{}
	for host, count := range d.hosts {
		rack := racks.of(host)
		counts[rack] = min(counts[rack]+count, d.local)
	}
	return counts
}

// rows is the demand as the ResourceManager wants it. It ignores a host's row
// without its rack's, and grants no more than the AnyHost row says.
func (d *demand) rows(racks rackMap) map[string]int {
	rows := d.rackCounts(racks)
	maps.Copy(rows, d.hosts)
	if total := d.total(); total > 0 {
		rows[yarn.AnyHost] = total
	}
	return rows
}

func sum(counts map[string]int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}
