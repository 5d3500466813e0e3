// Package waiting works out which limit keeps an application from getting a container. It does no I/O.
//
// A reason gives limits and sizes, and leaves out how much is in use, so it
// stays the same for as long as the same limit is in the way.
package waiting

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin/bobbin/internal/hadoop/web"
)

// Facts are what the ResourceManager says. Those that could not be had are zero, and are left out of the judgement.
type Facts struct {
	User, Queue, Diagnostics string
	// ForMaster says that the application has no ApplicationMaster yet.
	ForMaster bool
	Asks      []web.Ask
	// Nodes are those in every state. It is nil if they are unknown, and empty if there are none.
	Nodes []web.Node
	// Excluded are the hosts that the application refuses.
	Excluded []string
	// SharedLabels are those that are not exclusive.
	SharedLabels []string
	Root         web.Queue
	Gang         Gang
}

// HasMaster reports whether an ACCEPTED application's diagnostics say that its first container is granted.
func HasMaster(diagnostics string) bool {
	return strings.Contains(diagnostics, "AM container is launched") || strings.Contains(diagnostics, "assigned a container for AM") ||
		strings.Contains(diagnostics, "since it's unmanaged")
}

// Reason returns one line, or "" if nothing is in the way.
func Reason(f Facts) string {
	if reason := f.admission(); reason != "" && (f.Nodes == nil || slices.ContainsFunc(f.Nodes, web.Node.Usable)) {
		return reason
	}
	for _, ask := range f.Asks {
		if reason := f.against(ask); reason != "" {
			return reason
		}
	}
	if f.ForMaster && (f.Nodes == nil || f.Root.Path == "") {
		return schedulersWords(f.Diagnostics)
	}
	return ""
}

var (
	capacityShare = regexp.MustCompile(`(Queue|User)'s AM resource limit exceeded.*AM Resource Request = <memory:(\d+)` +
		`.*Queue Resource Limit for AM = <memory:(\d+).*User AM Resource Limit of the queue = <memory:(\d+)`)
	fairShare = regexp.MustCompile(`Resource request: <memory:(\d+)[^>]*> exceeds maximum AM resource allowed`)
	// changing matches the time and the figures of the moment, which a scheduler puts around its reason.
	changing = regexp.MustCompile(`(?s)^\[[^]]*\]|(?:Last Node which was processed|Details :).*`)
)

// admission gives the limits that keep an application from being scheduled at all.
func (f Facts) admission() string {
	if !f.ForMaster {
		return ""
	}
	if m := capacityShare.FindStringSubmatch(f.Diagnostics); m != nil && m[1] == "Queue" {
		return fmt.Sprintf("the AM share of queue %s is taken: its ApplicationMasters may hold %s MB in all, and this one needs %s MB; "+
			"wait for another job there to end, use another --queue, or have maximum-am-resource-percent raised", f.Queue, m[3], m[2])
	} else if m != nil {
		return fmt.Sprintf("the AM share of user %s in queue %s is taken: one user's ApplicationMasters may hold %s MB, and this one needs %s MB; "+
			"wait for another of your jobs there to end, or have user-limit-factor raised", f.User, f.Queue, m[4], m[2])
	}
	if m := fairShare.FindStringSubmatch(f.Diagnostics); m != nil {
		return fmt.Sprintf("the AM share of queue %s has no room for this ApplicationMaster's %s MB; "+
			"wait for another job there to end, use another --queue, or have maxAMShare raised", f.Queue, m[1])
	}
	if path := f.Root.Find(f.Queue); path != nil && !strings.Contains(f.Diagnostics, "is Activated") {
		if q := path[len(path)-1]; q.MaxActive > 0 && q.Active >= q.MaxActive {
			return fmt.Sprintf("queue %s runs at most %d applications at once; wait for one to end, or use another --queue", q.Path, q.MaxActive)
		}
	}
	return ""
}

func schedulersWords(diagnostics string) string {
	if words := strings.Fields(changing.ReplaceAllString(diagnostics, "")); len(words) > 0 {
		return "the scheduler says: " + strings.Join(words, " ")
	}
	return ""
}

// request is one ask, in the words and measures of its application.
type request struct {
	web.Ask
	// who needs the container, and setting is how to make it smaller.
	who, setting string
	countsCores  bool
}

// against returns what keeps one ask from being met. What cannot pass by itself comes first.
func (f Facts) against(ask web.Ask) string {
	path := f.Root.Find(f.Queue)
	// A scheduler that goes by memory alone turns every ask into one for a single core.
	r := request{Ask: ask, who: "an executor", setting: "smaller executors", countsCores: ask.Size.Cores > 1}
	if f.ForMaster {
		r.who, r.setting = "the ApplicationMaster", "a smaller driver"
	}
	r.countsCores = r.countsCores || slices.ContainsFunc(path, func(q web.Queue) bool { return q.CountsCores })

	nodes, reason := f.candidates(r)
	limit := cmp.Or(r.queueMaximum(path), r.userLimit(path, f.User))
	borrowed := slices.DeleteFunc(slices.Clone(nodes), func(n web.Node) bool { return !f.mayBorrow(r, n) })
	if len(borrowed) == 0 {
		return cmp.Or(reason, f.gangNeverFits(r, nodes, path), limit, r.fullNodes(nodes))
	}
	// What is borrowed does not count toward the limits of queues and users.
	if reason = cmp.Or(f.gangNeverFits(r, nodes, nil), r.fullNodes(nodes)); reason == "" && limit != "" && r.fullNodes(borrowed) != "" {
		return "the labelled nodes that could be borrowed are full, and " + limit
	}
	return reason
}

// mayBorrow follows the Capacity scheduler, which lends idle nodes of a shared label, but not to ApplicationMasters.
func (f Facts) mayBorrow(r request, n web.Node) bool {
	return r.Label == "" && !f.ForMaster && slices.Contains(f.SharedLabels, cmp.Or(n.Labels...))
}

// candidates returns the nodes that could take the container if they were empty, or else why there are none.
func (f Facts) candidates(r request) (nodes []web.Node, reason string) {
	if f.Nodes == nil {
		return nil, ""
	}
	nodes = slices.Clone(f.Nodes)
	keep := func(wanted func(web.Node) bool) (before []web.Node, none bool) {
		before = slices.Clone(nodes)
		nodes = slices.DeleteFunc(nodes, func(n web.Node) bool { return !wanted(n) })
		return before, len(nodes) == 0
	}
	if all, none := keep(web.Node.Usable); none {
		return nil, "the cluster has no usable node: " + DescribeUnusable(all)
	}
	if usable, none := keep(func(n web.Node) bool { return cmp.Or(n.Labels...) == r.Label || f.mayBorrow(r, n) }); none && r.Label != "" {
		return nil, fmt.Sprintf("%s needs a node with the label %q, and none of the %d usable has it; ask for another label, or have a node given this one",
			r.who, r.Label, len(usable))
	} else if none {
		return nil, fmt.Sprintf("%s needs a node without a label, and each of the %d usable has one; ask for a label", r.who, len(usable))
	}
	if fitting, none := keep(func(n web.Node) bool { return !slices.Contains(f.Excluded, n.Host) }); none {
		return nil, fmt.Sprintf("the application has excluded each of the %d nodes that %s could use", len(fitting), r.who)
	}
	if allowed, none := keep(func(n web.Node) bool { return r.fits(n.Total()) }); none {
		largest := slices.MaxFunc(allowed, func(a, b web.Node) int { return cmp.Compare(a.Total().MB, b.Total().MB) })
		return nil, fmt.Sprintf("no node is big enough: %s needs %s, and the largest has %s; ask for %s",
			r.who, r.show(r.Size), r.show(largest.Total()), r.setting)
	}
	return nodes, ""
}

// queueMaximum leaves out a maximum that is the whole cluster, as the nodes tell that better.
func (r request) queueMaximum(path []web.Queue) string {
	for _, q := range slices.Backward(path) {
		share, known := q.Shares[r.Label]
		switch whole := path[0].Shares[r.Label].Max; {
		case !known && q.NeedsShare && r.Label != "":
			return fmt.Sprintf("queue %s has no share of the nodes with the label %q; use another --queue, or have accessible-node-labels.%[2]s.capacity set for it",
				q.Path, r.Label)
		case !known || share.Max.MB >= whole.MB && (!r.countsCores || share.Max.Cores >= whole.Cores):
		case !r.fits(share.Max):
			return fmt.Sprintf("queue %s is too small: it may hold %s%s, and %s needs %s; use another --queue, or ask for %s",
				q.Path, r.show(share.Max), r.where(), r.who, r.show(r.Size), r.setting)
		case !r.fits(web.Size{MB: share.Max.MB - share.Used.MB, Cores: share.Max.Cores - share.Used.Cores}):
			return fmt.Sprintf("queue %s is at its maximum of %s%s, with no room for the %s that %s needs; wait, use another --queue, or ask for %s",
				q.Path, r.show(share.Max), r.where(), r.show(r.Size), r.who, r.setting)
		}
	}
	return ""
}

// userLimit follows the Capacity scheduler, which lets a user pass the limit by one container.
func (r request) userLimit(path []web.Queue, user string) string {
	if len(path) == 0 || r.Label != "" {
		return ""
	}
	q := path[len(path)-1]
	if share := q.Users[user]; share.Max.MB > 0 && (share.Used.MB > share.Max.MB || r.countsCores && share.Used.Cores > share.Max.Cores) {
		return fmt.Sprintf("user %s has reached the limit of %s for one user in queue %s, and %s needs %s more; "+
			"wait, use another --queue, or have user-limit-factor raised", user, r.show(share.Max), q.Path, r.who, r.show(r.Size))
	}
	return ""
}

func (r request) fullNodes(nodes []web.Node) string {
	if len(nodes) == 0 || slices.ContainsFunc(nodes, func(n web.Node) bool { return r.fits(n.Free) }) {
		return ""
	}
	return fmt.Sprintf("the cluster is full: %s needs %s, and no node%s has that much free; wait, or ask for %s",
		r.who, r.show(r.Size), r.where(), r.setting)
}

func (r request) fits(room web.Size) bool {
	return r.Size.MB <= room.MB && (!r.countsCores || r.Size.Cores <= room.Cores)
}

func (r request) show(size web.Size) string {
	switch {
	case !r.countsCores:
		return fmt.Sprintf("%d MB", size.MB)
	case size.Cores == 1:
		return fmt.Sprintf("%d MB and 1 core", size.MB)
	}
	return fmt.Sprintf("%d MB and %d cores", size.MB, size.Cores)
}

func (r request) where() string {
	if r.Label == "" {
		return ""
	}
	return fmt.Sprintf(" under the label %q", r.Label)
}

// DescribeUnusable counts by state the nodes that take no containers, and quotes one that is unhealthy.
func DescribeUnusable(nodes []web.Node) string {
	counts := map[string]int{}
	var unhealthy []string
	for _, n := range nodes {
		if !n.Usable() {
			counts[strings.ToLower(n.State)]++
		}
		if n.State == "UNHEALTHY" {
			unhealthy = append(unhealthy, fmt.Sprintf(" (%s: %.200s)", n.Host, strings.Join(strings.Fields(n.Health), " ")))
		}
	}
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[state], " ", state))
		if state == "unhealthy" {
			parts[len(parts)-1] += slices.Min(unhealthy)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no NodeManager has registered")
}
