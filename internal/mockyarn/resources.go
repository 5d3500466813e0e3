package mockyarn

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bobbin/bobbin/yarn"
)

// The scheduler's limits, which are Hadoop's defaults.
const (
	memoryStepMB = 1024
	maxMemoryMB  = 8192
	maxVCores    = 4
)

const (
	classInvalidAsk   = yarnExceptions + "InvalidResourceRequestException"
	classInvalidLabel = yarnExceptions + "InvalidLabelResourceRequestException"
)

// largestContainer returns the scheduler's limits, lowered to what the nodes have.
func largestContainer(nodes []*node) yarn.Resource {
	var largest yarn.Resource
	for _, n := range nodes {
		largest.MemoryMB = max(largest.MemoryMB, min(n.Capacity.MemoryMB, maxMemoryMB))
		largest.VCores = max(largest.VCores, min(n.Capacity.VCores, maxVCores))
		for name, quantity := range n.Capacity.Custom {
			if largest.Custom == nil {
				largest.Custom = map[string]yarn.Quantity{}
			}
			if amount(quantity) >= amount(largest.Custom[name]) {
				largest.Custom[name] = quantity
			}
		}
	}
	return largest
}

// countsAllResources is whether the scheduler has the dominant-resource
// calculator, as a site with custom resources must. The default one sees only memory.
func (c *Cluster) countsAllResources() bool { return len(c.maxSize.Custom) > 0 }

var unitFactors = map[string]float64{
	"p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15,
	"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50,
}

func amount(q yarn.Quantity) float64 { return float64(q.Amount) * unitFactors[q.Unit] }

func (c *Cluster) checkAsk(ask yarn.Ask) error {
	switch label := strings.TrimSpace(ask.NodeLabel); {
	case label == "":
	case !slices.ContainsFunc(c.nodes, func(n *node) bool { return n.Label == label }):
		return exception(classInvalidLabel, "Invalid label resource request, cluster do not contain , label= %s", label)
	case ask.Location != yarn.AnyHost:
		return exception(classInvalidLabel, "Invalid resource request: node label %s is allowed only for resource name *", label)
	}
	tooLarge := func(name string, asked, most any) error {
		return exception(classInvalidAsk, "Invalid resource request! Requested resource type=[%s], requested=%v, maximum allowed allocation=%v", name, asked, most)
	}
	switch size := ask.Size; {
	case size.MemoryMB < 0 || size.MemoryMB > c.maxSize.MemoryMB:
		return tooLarge("memory-mb", size.MemoryMB, c.maxSize.MemoryMB)
	case size.VCores < 0 || size.VCores > c.maxSize.VCores:
		return tooLarge("vcores", size.VCores, c.maxSize.VCores)
	}
	for _, name := range slices.Sorted(maps.Keys(c.maxSize.Custom)) {
		if asked, most := ask.Size.Custom[name], c.maxSize.Custom[name]; asked.Amount < 0 || amount(asked) > amount(most) {
			return tooLarge(name, fmt.Sprint(asked.Amount, asked.Unit), fmt.Sprint(most.Amount, most.Unit))
		}
	}
	return nil
}

// normalise gives a valid ask the size that will be granted. Like Hadoop, it drops resource types that it does not know.
func (c *Cluster) normalise(ask yarn.Ask) yarn.Ask {
	steps := max(1, (ask.Size.MemoryMB+memoryStepMB-1)/memoryStepMB)
	size := yarn.Resource{MemoryMB: min(steps*memoryStepMB, c.maxSize.MemoryMB), VCores: 1}
	if c.countsAllResources() {
		size.VCores, size.Custom = max(1, ask.Size.VCores), map[string]yarn.Quantity{}
		for name, most := range c.maxSize.Custom {
			inUnits := math.Round(amount(ask.Size.Custom[name]) / unitFactors[most.Unit])
			size.Custom[name] = yarn.Quantity{Amount: int64(inUnits), Unit: most.Unit}
		}
	}
	ask.Size, ask.NodeLabel = size, strings.TrimSpace(ask.NodeLabel)
	return ask
}

// usage is the sum of a node's containers, with custom resources in no unit.
type usage struct {
	memoryMB int64
	vcores   int
	custom   map[string]float64
}

// add takes 1 for a container that comes, and -1 for one that goes.
func (u *usage) add(sign int, size yarn.Resource) {
	u.memoryMB += int64(sign) * size.MemoryMB
	u.vcores += sign * size.VCores
	for name, quantity := range size.Custom {
		u.custom[name] += float64(sign) * amount(quantity)
	}
}

func (c *Cluster) hasRoom(n *node, size yarn.Resource) bool {
	for name, quantity := range size.Custom {
		if n.used.custom[name]+amount(quantity) > amount(n.Capacity.Custom[name]) {
			return false
		}
	}
	return n.used.memoryMB+size.MemoryMB <= n.Capacity.MemoryMB &&
		(n.used.vcores+size.VCores <= n.Capacity.VCores || !c.countsAllResources())
}
