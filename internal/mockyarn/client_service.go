package mockyarn

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/bobbin/bobbin/internal/hadoop/rpc"
	"github.com/bobbin/bobbin/internal/hadoop/wire"
	hadooppb "github.com/bobbin/bobbin/proto/hadoop"
	"github.com/bobbin/bobbin/yarn"
)

func (c *Cluster) clientMethods() map[string]method {
	return map[string]method{
		wire.NewApplication: methodOf(c.newApplication),
		wire.Submit:         methodOf(c.submit),
		wire.Report:         methodOf(c.getReport),
		wire.List:           methodOf(c.list),
		wire.Kill:           methodOf(c.kill),
		wire.Attempts:       methodOf(c.getAttempts),
		wire.Nodes:          methodOf(c.getNodes),
		wire.Queue:          methodOf(getQueue),
		wire.NodeAttributes: methodOf(func(_ caller, none *emptypb.Empty) (*emptypb.Empty, error) { return none, nil }),
		"getClusterMetrics": methodOf(c.getMetrics),
	}
}

func (c *Cluster) newApplication(caller, *hadooppb.NewApplicationRequest) (*hadooppb.NewApplicationReply, error) {
	c.lastID.Number++
	return &hadooppb.NewApplicationReply{Id: wire.EncodeApplicationID(c.lastID), MaxSize: wire.EncodeResource(c.maxSize)}, nil
}

func (c *Cluster) find(message *hadooppb.ApplicationID) (*application, error) {
	id := wire.DecodeApplicationID(message)
	if app := c.applications[id]; app != nil {
		return app, nil
	}
	return nil, exception(rpc.ClassAppNotFound, "Application with id '%v' doesn't exist in RM.", id)
}

func (c *Cluster) getReport(from caller, request *hadooppb.ReportRequest) (*hadooppb.ReportReply, error) {
	app, err := c.find(request.GetId())
	if err != nil {
		return nil, err
	}
	return &hadooppb.ReportReply{Report: c.reportFor(from, app)}, nil
}

func (c *Cluster) reportFor(from caller, app *application) *hadooppb.ApplicationReport {
	report := app.report
	if app.submission.Unmanaged && report.State == yarn.StateAccepted && from.user == report.User {
		report.AMToken = new(c.amToken(app.current()))
	}
	return wire.EncodeReport(report)
}

func (c *Cluster) list(from caller, filter *hadooppb.ListRequest) (*hadooppb.ListReply, error) {
	reply := &hadooppb.ListReply{}
	for _, id := range slices.SortedFunc(maps.Keys(c.applications), yarn.ApplicationID.Compare) {
		app := c.applications[id]
		if passes(filter.GetUsers(), app.report.User) &&
			passes(filter.GetTags(), app.report.Tags...) &&
			passes(filter.GetStates(), hadooppb.ApplicationState(app.report.State)) &&
			passes(wire.Each(filter.GetTypes(), strings.ToLower), strings.ToLower(app.report.Type)) {
			reply.Reports = append(reply.Reports, c.reportFor(from, app))
		}
	}
	return reply, nil
}

// passes reports whether a filter is empty or has one of the values.
func passes[T comparable](filter []T, values ...T) bool {
	return len(filter) == 0 || slices.ContainsFunc(values, func(value T) bool { return slices.Contains(filter, value) })
}

func (c *Cluster) kill(from caller, request *hadooppb.KillRequest) (*hadooppb.KillReply, error) {
	app, err := c.find(request.GetId())
	if err != nil {
		return nil, err
	}
	if app.report.State.Ended() {
		return &hadooppb.KillReply{Done: new(true)}, nil
	}
	diagnostics := "Application " + app.report.ID.String() + " was killed by user " + from.user + " at " + loopback
	if reason := strings.TrimSpace(request.GetReason()); reason != "" {
		diagnostics += " with diagnostic message: " + reason
	}
	app.end(yarn.StateKilled, yarn.StatusKilled, diagnostics)
	c.endAttempt(app.current(), diagnostics)
	// Hadoop confirms the end of a managed application only when asked again.
	return &hadooppb.KillReply{Done: new(app.submission.Unmanaged)}, nil
}

func (c *Cluster) getAttempts(_ caller, request *hadooppb.AttemptsRequest) (*hadooppb.AttemptsReply, error) {
	app, err := c.find(request.GetId())
	if err != nil {
		return nil, err
	}
	reply := &hadooppb.AttemptsReply{}
	for _, a := range app.attempts {
		report := yarn.AttemptReport{ID: a.id, Diagnostics: a.diagnostics, Finished: a.finished}
		reply.Reports = append(reply.Reports, wire.EncodeAttemptReport(report))
	}
	return reply, nil
}

func (c *Cluster) getNodes(_ caller, filter *hadooppb.NodesRequest) (*hadooppb.NodesReply, error) {
	reply := &hadooppb.NodesReply{}
	for _, n := range c.nodes {
		if passes(filter.GetStates(), n.state) {
			reply.Reports = append(reply.Reports, n.report())
		}
	}
	return reply, nil
}

func getQueue(_ caller, request *hadooppb.QueueRequest) (*hadooppb.QueueReply, error) {
	reply := &hadooppb.QueueReply{}
	if leaf, ok := findLeaf(request.GetName()); ok {
		reply.Queue = &hadooppb.Queue{Name: &leaf}
	} else if request.GetName() == rootQueue {
		reply.Queue = &hadooppb.Queue{Name: new(rootQueue)}
		if request.GetWithChildren() {
			reply.Queue.Children = wire.Each(leafQueues, func(leaf string) *hadooppb.Queue { return &hadooppb.Queue{Name: &leaf} })
		}
	}
	return reply, nil
}

// getMetrics is for Spark's own submitter, whose debug log has the number of nodes.
// Bobbin has no message for it: field 1 holds a message whose field 1 is that number.
func (c *Cluster) getMetrics(caller, *emptypb.Empty) (*emptypb.Empty, error) {
	metrics := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(c.nodeCount()))
	reply := &emptypb.Empty{}
	reply.ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), metrics))
	return reply, nil
}

const (
	rootQueue     = "root"
	maxTags       = 10
	maxTagLength  = 100
	maxTypeLength = 20

	classIllegalArgument = "java.lang.IllegalArgumentException"
)

var leafQueues = []string{"default", "small"}

// findLeaf takes a queue's name or its path.
func findLeaf(queue string) (name string, ok bool) {
	name = strings.TrimPrefix(queue, rootQueue+".")
	return name, slices.Contains(leafQueues, name)
}

func (c *Cluster) submit(from caller, request *hadooppb.SubmitRequest) (*hadooppb.SubmitReply, error) {
	message := request.GetSubmission()
	if message.GetId() == nil || message.GetAm() == nil {
		return nil, exception("java.lang.NullPointerException", "the submission lacks an id or a launch context")
	}
	s := wire.DecodeSubmission(message)
	if c.applications[s.ID] != nil {
		return &hadooppb.SubmitReply{}, nil
	}
	if err := checkTags(s.Tags); err != nil {
		return nil, err
	}
	if !s.Unmanaged {
		if message.GetAmSize() == nil && len(message.GetAmAsks()) == 0 {
			return nil, exception(classInvalidAsk, "Invalid resource request, no resources requested")
		}
		if err := c.checkAsk(amAsk(s)); err != nil {
			return nil, err
		}
	}

	app := &application{submission: s, report: yarn.Report{
		ID: s.ID, Name: s.Name, Type: fmt.Sprintf("%.*s", maxTypeLength, s.Type), User: from.user, Queue: s.Queue, Tags: s.Tags,
		Started: time.Now(), Port: -1, TrackingURL: "http://" + c.webAddress + proxyBase(s.ID) + "/",
	}}
	c.applications[s.ID] = app
	if leaf, ok := findLeaf(s.Queue); ok {
		app.report.Queue = rootQueue + "." + leaf
		c.startAttempt(app)
		return &hadooppb.SubmitReply{}, nil
	}
	fault := "unknown"
	if s.Queue == rootQueue {
		fault = "non-leaf"
	}
	app.end(yarn.StateFailed, yarn.StatusFailed, fmt.Sprintf("Application %v submitted by user %s to %s queue: %s", s.ID, from.user, fault, s.Queue))
	return &hadooppb.SubmitReply{}, nil
}

func amAsk(s yarn.Submission) yarn.Ask {
	return yarn.Ask{Location: yarn.AnyHost, Size: s.AMSize, Count: 1, NodeLabel: s.AMNodeLabel}
}

func checkTags(tags []string) error {
	if len(tags) > maxTags {
		return exception(classIllegalArgument, "Too many applicationTags, a maximum of only %d are allowed!", maxTags)
	}
	for _, tag := range tags {
		if len(tag) > maxTagLength || strings.ContainsFunc(tag, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsPrint(r) }) {
			return exception(classIllegalArgument, "Tag %s must be at most %d printable ASCII characters", tag, maxTagLength)
		}
	}
	return nil
}
