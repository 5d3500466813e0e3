package web

import (
	"encoding/json"
	"strings"
)

// Queue is what the Capacity and Fair schedulers tell of a queue.
type Queue struct {
	// Path is the full name, such as root.default.
	Path     string
	Children []Queue
	// Stopped says that it takes no new applications, and Grows that queues below it are made on demand.
	Stopped, Grows bool
	// CountsCores is false where the scheduler goes by memory alone, or where that cannot be told.
	CountsCores bool
	// Active applications are those that the scheduler has let in. MaxActive is 0 if it is not known.
	Active, MaxActive int
	// Shares are by node label, with "" for nodes that have none. With NeedsShare, a label that is missing is closed to the queue.
	Shares     map[string]Share
	NeedsShare bool
	// Masters is the share of ApplicationMasters, on nodes without a label.
	Masters Share
	// Users are by name, and are about nodes without a label.
	Users map[string]Share
}

// Share is what a queue or a user holds, and may hold.
type Share struct{ Used, Max Size }

// Find returns the queues from this one down to the one with that name, which may lack its parents' names.
func (q Queue) Find(name string) []Queue {
	for _, child := range q.Children {
		if below := child.Find(name); below != nil {
			return append([]Queue{q}, below...)
		}
	}
	if strings.HasSuffix("."+q.Path, "."+name) {
		return []Queue{q}
	}
	return nil
}

func parseQueues(data []byte) (Queue, error) {
	var reply struct {
		Scheduler struct {
			SchedulerInfo struct {
				Type string
				capacityQueue
				RootQueue fairQueue
			}
		}
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		return Queue{}, err
	}
	switch info := reply.Scheduler.SchedulerInfo; info.Type {
	case "capacityScheduler":
		return info.queue(""), nil
	case "fairScheduler":
		return info.RootQueue.queue(), nil
	}
	return Queue{}, nil
}

type capacityQueue struct {
	QueueName, State                       string
	Queues                                 struct{ Queue []capacityQueue }
	AutoCreateChildQueueEnabled            bool
	AutoCreationEligibility                string
	NumActiveApplications, MaxParallelApps int
	AMResourceLimit, UsedAMResource        Size

	Capacities struct {
		QueueCapacitiesByPartition []struct {
			PartitionName        string
			EffectiveMaxResource *Size
		}
	}
	Resources struct {
		ResourceUsagesByPartition []struct {
			PartitionName string
			Used          Size
		}
	}
	Users struct {
		User []struct {
			Username                         string
			ResourcesUsed, UserResourceLimit Size
		}
	}
}

func (c capacityQueue) queue(prefix string) Queue {
	q := Queue{
		Path:    prefix + strings.TrimPrefix(c.QueueName, prefix),
		Stopped: c.State != "" && c.State != "RUNNING",
		Grows:   c.AutoCreateChildQueueEnabled || (c.AutoCreationEligibility != "" && c.AutoCreationEligibility != "off"),
		// DefaultResourceCalculator gives every size that it works out one core.
		CountsCores: c.AMResourceLimit.Cores > 1,
		Active:      c.NumActiveApplications, MaxActive: c.MaxParallelApps,
		Masters: Share{c.UsedAMResource, c.AMResourceLimit},
		Shares:  map[string]Share{}, Users: map[string]Share{}, NeedsShare: true,
	}
	used := map[string]Size{}
	for _, usage := range c.Resources.ResourceUsagesByPartition {
		used[usage.PartitionName] = usage.Used
	}
	for _, capacity := range c.Capacities.QueueCapacitiesByPartition {
		if capacity.EffectiveMaxResource != nil {
			q.Shares[capacity.PartitionName] = Share{used[capacity.PartitionName], *capacity.EffectiveMaxResource}
		}
	}
	for _, user := range c.Users.User {
		q.Users[user.Username] = Share{user.ResourcesUsed, user.UserResourceLimit}
	}
	for _, child := range c.Queues.Queue {
		q.Children = append(q.Children, child.queue(q.Path+"."))
	}
	return q
}

type fairQueue struct {
	QueueName                       string
	ChildQueues                     struct{ Queue []fairQueue }
	UsedResources, MaxResources     Size
	AMUsedResources, AMMaxResources Size
	NumActiveApps, MaxApps          int
}

func (f fairQueue) queue() Queue {
	q := Queue{
		Path: f.QueueName, Grows: true, CountsCores: true, Active: f.NumActiveApps, MaxActive: f.MaxApps,
		Shares: map[string]Share{"": {f.UsedResources, f.MaxResources}}, Masters: Share{f.AMUsedResources, f.AMMaxResources},
	}
	for _, child := range f.ChildQueues.Queue {
		q.Children = append(q.Children, child.queue())
	}
	return q
}
