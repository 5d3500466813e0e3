// Package dfs writes and reads the content of HDFS files, as Hadoop's DFSClient does, and gets past DataNodes that fail.
//
// A file is written block by block. The NameNode names a pipeline of DataNodes for each; the client sends packets
// to the first node, which passes them on, and acknowledgements come back the same way.
//
//	a node fails as the pipeline opens    the block is abandoned, and a new one is asked for without that node
//	a node fails later                    the others take the block under a new stamp, and get the open packets again
//	too few are left                      the file is written again from its start
//
// The last is where Hadoop, whose source cannot be read twice, copies the block to a replacement node, and gives up if there
// is none. Starting again uses the same nodes, gives every block of the file all its replicas, and needs none to spare.
package dfs

import (
	"context"
	"fmt"
	"maps"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	hadooppb "github.com/bobbin/bobbin/proto/hadoop"
)

// Options are for NewClient.
type Options struct {
	Settings
	// NameNode makes one call of ClientProtocol, and waits out outages, safe mode and NotReplicatedYetException.
	// However often it sends the call, that takes effect once. A refusal is a *rpc.RemoteError.
	NameNode func(ctx context.Context, method string, request, reply proto.Message) error
	// User is who acts, and Secure says that the user has logged in with Kerberos or tokens.
	User   string
	Secure bool
	// MaxWait is how long a write goes on trying when no DataNode takes the file. A read pauses no longer.
	MaxWait time.Duration
	// LastBlockWait is how long the NameNode may take to hear of a file's last block.
	LastBlockWait time.Duration
	// Tell, if set, hears of DataNodes that fail.
	Tell func(line string)
}

// Client holds what has been learnt of one HDFS. It keeps no connection, and is safe for concurrent use.
type Client struct {
	options  Options
	defaults cached[*hadooppb.ServerDefaultsReply_Defaults]
	key      cached[*hadooppb.TransferKeyReply_Key]

	mu sync.Mutex
	// suspects are the DataNodes that have failed lately. Hadoop's list is each file's own, so each waits for a hung node anew.
	suspects map[string]suspect
}

type suspect struct {
	node  *hadooppb.DataNode
	until time.Time
}

// NewClient does no I/O.
func NewClient(options Options) *Client {
	return &Client{options: options, suspects: map[string]suspect{}}
}

func (c *Client) tell(format string, args ...any) {
	if c.options.Tell != nil {
		c.options.Tell(fmt.Sprintf(format, args...))
	}
}

// A nodeError is a failure for which one DataNode is to blame.
type nodeError struct {
	node *hadooppb.DataNode
	err  error
}

func (e *nodeError) Error() string {
	return fmt.Sprintf("the DataNode at %s has failed: %s", address(e.node, false), trouble(e.err))
}

func (e *nodeError) Unwrap() error { return e.err }

func address(node *hadooppb.DataNode, byName bool) string {
	host := node.GetId().GetIp()
	if byName {
		host = node.GetId().GetHost()
	}
	return net.JoinHostPort(host, strconv.Itoa(int(node.GetId().GetPort())))
}

// blame has later writes and reads avoid the node for a while.
func (c *Client) blame(failure *nodeError) {
	id := address(failure.node, false)
	c.mu.Lock()
	_, known := c.suspects[id]
	c.suspects[id] = suspect{failure.node, time.Now().Add(c.options.avoidFor)}
	c.mu.Unlock()
	if !known {
		c.tell("%v; avoiding it for now", failure)
	}
}

// acquit is for a node that has served.
func (c *Client) acquit(node *hadooppb.DataNode) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.suspects, address(node, false))
}

// avoided returns the suspects by their addresses.
func (c *Client) avoided() map[string]*hadooppb.DataNode {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.suspects, func(_ string, s suspect) bool { return time.Now().After(s.until) })
	nodes := map[string]*hadooppb.DataNode{}
	for id, s := range c.suspects {
		nodes[id] = s.node
	}
	return nodes
}

// cached holds an answer of the NameNode's until it expires. Callers that come together each ask, so none waits on another's context.
type cached[T any] struct{ entry atomic.Pointer[expiring[T]] }

type expiring[T any] struct {
	value T
	until time.Time
}

func (c *cached[T]) get(fetch func() (T, time.Time, error)) (T, error) {
	if entry := c.entry.Load(); entry != nil && time.Now().Before(entry.until) {
		return entry.value, nil
	}
	value, until, err := fetch()
	if err == nil {
		c.entry.Store(&expiring[T]{value, until})
	}
	return value, err
}

func (c *cached[T]) drop() { c.entry.Store(nil) }

func (c *Client) serverDefaults(ctx context.Context) (*hadooppb.ServerDefaultsReply_Defaults, error) {
	return c.defaults.get(func() (*hadooppb.ServerDefaultsReply_Defaults, time.Time, error) {
		var reply hadooppb.ServerDefaultsReply
		err := c.options.NameNode(ctx, "getServerDefaults", nothing(), &reply)
		return reply.GetDefaults(), time.Now().Add(time.Hour), err
	})
}

// nothing is a request without arguments, or the place for a reply that does not matter.
func nothing() proto.Message { return &emptypb.Empty{} }
