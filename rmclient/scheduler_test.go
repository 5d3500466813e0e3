package rmclient_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/test/support/yarntest"
	"github.com/bobbin/bobbin/yarn"
)

func TestAnApplicationsLife(t *testing.T) {
	yarntest.OnEach(t, func(t *testing.T, c *yarntest.Cluster) {
		ctx, am := t.Context(), c.Unmanaged(t)
		if _, err := am.Scheduler.Allocate(ctx, yarn.AllocateRequest{}); !errors.Is(err, rmclient.ErrNotRegistered) {
			t.Errorf("Allocate before Register: %v", err)
		}
		if err := am.Scheduler.Finish(ctx, yarn.StatusFailed, "", ""); !errors.Is(err, rmclient.ErrNotRegistered) {
			t.Errorf("Finish before Register: %v", err)
		}

		limits, err := am.Scheduler.Register(ctx, rmclient.Registration{Host: "localhost", Port: 7, TrackingURL: "http://localhost:8/ui"})
		if err != nil || limits.MaxSize.MemoryMB != 8192 || strings.TrimPrefix(limits.Queue, "root.") != "default" {
			t.Fatalf("Register = %+v, %v", limits, err)
		}
		if _, err := am.Scheduler.Register(ctx, rmclient.Registration{}); err == nil {
			t.Error("a second Register succeeded")
		}
		report := c.AwaitReport(t, am.ID, func(r yarn.Report) bool { return r.State == yarn.StateRunning })
		if report.Host != "localhost" || report.Port != 7 || report.OriginalTrackingURL != "http://localhost:8/ui" || report.Attempt != 1 {
			t.Errorf("report while running: %+v", report)
		}

		if got := am.Output(yarn.LaunchContext{Command: "echo $GREETING", Env: map[string]string{"GREETING": "hello"}}); got != "hello\n" {
			t.Errorf("the container printed %q", got)
		}

		must(t, am.Scheduler.Finish(ctx, yarn.StatusFailed, "it did not add up", "http://localhost:8/history"))
		report = c.AwaitEnd(t, am.ID)
		if report.State != yarn.StateFinished || report.FinalStatus != yarn.StatusFailed ||
			report.Diagnostics != "it did not add up" || report.OriginalTrackingURL != "http://localhost:8/history" {
			t.Errorf("last report: %+v", report)
		}
	})
}

func TestGrantsAreRoundedUpAndCanBeReleased(t *testing.T) {
	yarntest.OnEach(t, func(t *testing.T, c *yarntest.Cluster) {
		am := c.Registered(t)
		size := yarn.Resource{MemoryMB: 1025, VCores: 2}
		container := am.Obtain(yarn.AllocateRequest{Asks: []yarn.Ask{
			{Priority: 3, Location: "localhost", Size: size, Count: 1},
			{Priority: 3, Location: "/default-rack", Size: size, Count: 1},
			{Priority: 3, Location: yarn.AnyHost, Size: size, Count: 1},
		}})
		if container.ID.Attempt.Application != am.ID || container.Priority != 3 || container.Size.MemoryMB != 2048 ||
			container.Size.VCores != 1 || container.Node.Host != "localhost" || !strings.HasPrefix(container.WebAddress, "localhost:") {
			t.Errorf("granted %+v", container)
		}

		if response := am.Heartbeat(yarn.AllocateRequest{Releases: []yarn.ContainerID{container.ID}}); response.NodeCount < 1 {
			t.Errorf("NodeCount = %d", response.NodeCount)
		}
		if status := am.AwaitEnd(container); status.ExitStatus != yarn.ExitAborted {
			t.Errorf("a released container ended as %+v", status)
		}
	})
}

func TestARefusedHeartbeatIsNotRepeated(t *testing.T) {
	yarntest.OnEach(t, func(t *testing.T, c *yarntest.Cluster) {
		am := c.Registered(t)
		for want, request := range map[string]yarn.AllocateRequest{
			"InvalidResourceRequestException":          {Asks: []yarn.Ask{{Location: yarn.AnyHost, Size: yarn.Resource{MemoryMB: 8193, VCores: 1}, Count: 1}}},
			"InvalidLabelResourceRequestException":     {Asks: []yarn.Ask{{Location: yarn.AnyHost, Size: yarntest.Small, Count: 1, NodeLabel: "gpu"}}},
			"InvalidResourceBlacklistRequestException": {ExcludeHosts: []string{yarn.AnyHost}},
			"InvalidContainerReleaseException":         {Releases: []yarn.ContainerID{{Attempt: yarn.AttemptID{Application: am.ID, Number: 9}, Number: 1}}},
		} {
			if _, err := am.Scheduler.Allocate(t.Context(), request); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v, want one line with %s", err, want)
			}
			am.Heartbeat(yarn.AllocateRequest{})
		}
	})
}

// Under integrity or privacy, this request goes out in several pieces.
func TestALargeHeartbeat(t *testing.T) {
	yarntest.OnEach(t, func(t *testing.T, c *yarntest.Cluster) {
		request := yarntest.Ask(1)
		for i := range 10000 {
			request.ExcludeHosts = append(request.ExcludeHosts, fmt.Sprintf("worker-%d.invalid", i))
		}
		if container := c.Registered(t).Obtain(request); container.Priority != 1 {
			t.Errorf("granted %+v", container)
		}
	})
}

func TestAKilledAttemptIsGone(t *testing.T) {
	yarntest.OnEach(t, func(t *testing.T, c *yarntest.Cluster) {
		am := c.Registered(t)
		must(t, c.Client.Kill(t.Context(), am.ID, ""))
		c.AwaitEnd(t, am.ID)
		// One scheduler is still connected, and the other has yet to log in.
		for _, scheduler := range []*rmclient.Scheduler{am.Scheduler, c.NewAM(t, am.ID, am.Token).Scheduler} {
			if _, err := scheduler.Allocate(t.Context(), yarn.AllocateRequest{}); !errors.Is(err, rmclient.ErrAttemptGone) {
				t.Errorf("Allocate: %v, want ErrAttemptGone", err)
			}
		}
	})
}

func TestABadTokenFailsAtOnce(t *testing.T) {
	yarntest.OnEach(t, func(t *testing.T, c *yarntest.Cluster) {
		am := c.Unmanaged(t)
		token := am.Token
		token.Password = slices.Concat(token.Password, []byte("x"))
		_, err := c.NewAM(t, am.ID, token).Scheduler.Register(t.Context(), rmclient.Registration{})
		if err == nil || errors.Is(err, rmclient.ErrUnreachable) || !strings.Contains(err.Error(), "check that the token") {
			t.Errorf("Register: %v", err)
		}
		t.Log(err)
	})
}
