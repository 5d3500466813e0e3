package web

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"

	"github.com/bobbin/bobbin/yarn"
)

// Size is an amount of memory and cores.
type Size struct {
	MB    int64 `json:"memory"`
	Cores int64 `json:"vCores"`
}

// Ask is a request for containers that the scheduler has yet to meet.
type Ask struct {
	Priority int    `json:"priority"`
	Location string `json:"resourceName"`
	Size     Size   `json:"capability"`
	Count    int    `json:"numContainers"`
	Label    string `json:"nodeLabelExpression"`
}

// Asks returns an application's open requests, that for its ApplicationMaster included, most urgent first.
func (c Client) Asks(ctx context.Context, id yarn.ApplicationID) ([]Ask, error) {
	var reply struct {
		App struct{ ResourceRequests []Ask }
	}
	err := c.askManager(ctx, "/apps/"+id.String(), &reply)
	// Those that name a host or a rack only repeat a part of the one for any host.
	asks := slices.DeleteFunc(reply.App.ResourceRequests, func(ask Ask) bool { return ask.Location != yarn.AnyHost || ask.Count <= 0 })
	slices.SortStableFunc(asks, func(a, b Ask) int { return a.Priority - b.Priority })
	return asks, err
}

// Attempt says where an attempt's ApplicationMaster runs or ran.
type Attempt struct {
	Number int `json:"id"`
	// Container, Node and WebAddress are empty if it has had no container.
	Container  string `json:"containerId"`
	Node       string `json:"nodeId"`
	WebAddress string `json:"nodeHttpAddress"`
	// Excluded lists, with commas, the hosts that it has asked not to be given.
	Excluded string `json:"blacklistedNodes"`
}

// Attempts returns an application's attempts, oldest first.
func (c Client) Attempts(ctx context.Context, id yarn.ApplicationID) ([]Attempt, error) {
	var reply struct {
		AppAttempts struct{ AppAttempt []Attempt }
	}
	err := c.askManager(ctx, "/apps/"+id.String()+"/appattempts", &reply)
	attempts := reply.AppAttempts.AppAttempt
	slices.SortFunc(attempts, func(a, b Attempt) int { return a.Number - b.Number })
	return attempts, err
}

// Node is a NodeManager as the ResourceManager sees it.
type Node struct {
	// ID is its RPC address.
	ID         string   `json:"id"`
	Host       string   `json:"nodeHostName"`
	WebAddress string   `json:"nodeHTTPAddress"`
	State      string   `json:"state"`
	Health     string   `json:"healthReport"`
	Labels     []string `json:"nodeLabels"`
	Used       Size     `json:"usedResource"`
	Free       Size     `json:"availableResource"`
}

// Usable reports whether the node takes new containers.
func (n Node) Usable() bool { return n.State == "RUNNING" }

// Total is what the node offers to containers.
func (n Node) Total() Size { return Size{n.Used.MB + n.Free.MB, n.Used.Cores + n.Free.Cores} }

// Nodes returns the NodeManagers in every state.
func (c Client) Nodes(ctx context.Context) ([]Node, error) {
	var reply struct {
		Nodes struct{ Node []Node }
	}
	err := c.askManager(ctx, "/nodes", &reply)
	return reply.Nodes.Node, err
}

// Node returns the NodeManager with this RPC address.
func (c Client) Node(ctx context.Context, id string) (Node, error) {
	var reply struct{ Node Node }
	err := c.askManager(ctx, "/nodes/"+url.PathEscape(id), &reply)
	return reply.Node, err
}

// SharedLabels returns the node labels that are not exclusive.
func (c Client) SharedLabels(ctx context.Context) (names []string, err error) {
	var reply struct{ NodeLabelInfo json.RawMessage }
	if err := c.askManager(ctx, "/get-node-labels", &reply); err != nil || reply.NodeLabelInfo == nil {
		return nil, err
	}
	// A list of one comes without its brackets, and a truth value may be quoted.
	var labels []struct {
		Name        string
		Exclusivity any
	}
	err = json.Unmarshal(fmt.Appendf(nil, "[%s]", bytes.Trim(reply.NodeLabelInfo, "[]")), &labels)
	for _, label := range labels {
		if fmt.Sprint(label.Exclusivity) == "false" {
			names = append(names, label.Name)
		}
	}
	return names, err
}

// Queues returns the root of the tree of queues. For a scheduler other than Capacity and Fair it is empty.
func (c Client) Queues(ctx context.Context) (Queue, error) {
	var reply json.RawMessage
	if err := c.askManager(ctx, "/scheduler", &reply); err != nil {
		return Queue{}, err
	}
	return parseQueues(reply)
}
