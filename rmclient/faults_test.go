package rmclient_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bobbin/bobbin/internal/hadoop/rpc"
	"github.com/bobbin/bobbin/internal/hadoop/wire"
	"github.com/bobbin/bobbin/internal/mockyarn"
	"github.com/bobbin/bobbin/nmclient"
	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/test/support/yarntest"
	"github.com/bobbin/bobbin/yarn"
)

func startMock(t *testing.T, options mockyarn.Options) *yarntest.Cluster {
	t.Parallel()
	options.NoProcesses = true
	return yarntest.StartMock(t, options)
}

// unanswered returns a context that ends once the next call of a method has taken effect, its reply withheld.
func unanswered(t *testing.T, c *yarntest.Cluster, method string) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	c.Mock.Once(method, func(server context.Context, apply func() error) error {
		return mockyarn.ApplyThenHang(server, func() error { defer cancel(); return apply() })
	})
	return ctx
}

func TestEveryCallSurvivesAFault(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]mockyarn.Fault{
		"lost request": mockyarn.HangUp,
		"lost reply":   mockyarn.ApplyThenHangUp,
		"busy":         mockyarn.Fail(rpc.ClassRetriable, "later"),
		"on standby":   mockyarn.Fail(rpc.ClassStandby, "not yet"),
	} {
		t.Run(name, func(t *testing.T) {
			c := startMock(t, mockyarn.Options{})
			struck := map[string]<-chan struct{}{}
			for _, method := range []string{
				wire.NewApplication, wire.Submit, wire.Report, wire.Register, wire.Allocate, wire.Finish, wire.Kill,
			} {
				struck[method] = c.Mock.Once(method, fault)
			}
			report, err := c.Submit(t, yarn.Submission{AMSize: yarntest.Small})
			must(t, err)
			am, _ := c.AwaitAM(t, report.ID)
			am.Register()
			am.Heartbeat(yarntest.Ask(2))
			c.Mock.Once(wire.Allocate, fault)
			am.Heartbeat(yarn.AllocateRequest{})
			if len(am.Granted) != 2 || len(am.NodeTokens) != 1 || len(c.Mock.Containers()) != 3 {
				t.Errorf("received %d containers and %d tokens; the cluster has %+v", len(am.Granted), len(am.NodeTokens), c.Mock.Containers())
			}
			must(t, am.Scheduler.Finish(t.Context(), yarn.StatusSucceeded, "", ""))
			must(t, c.Client.Kill(t.Context(), am.ID, ""))
			if reports, err := c.Client.List(t.Context(), rmclient.Filter{}); err != nil || len(reports) != 1 || reports[0].FinalStatus != yarn.StatusSucceeded {
				t.Errorf("List = %+v, %v", reports, err)
			}
			for method, done := range struck {
				select {
				case <-done:
				default:
					t.Errorf("%s met no fault", method)
				}
			}
		})
	}
}

func TestAnAbandonedHeartbeatLosesNothing(t *testing.T) {
	c := startMock(t, mockyarn.Options{})
	am := c.Registered(t)
	am.Heartbeat(yarntest.Ask(1))
	if _, err := am.Scheduler.Allocate(unanswered(t, c, wire.Allocate), yarn.AllocateRequest{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("Allocate: %v", err)
	}
	if news := am.Heartbeat(yarntest.Ask(2)); len(news.Granted) != 1 || len(news.NodeTokens) != 1 {
		t.Errorf("the lost reply was recovered as %+v", news)
	}
	if news := am.Heartbeat(yarn.AllocateRequest{}); len(news.Granted) != 2 {
		t.Errorf("the ask after the lost reply brought %+v", news)
	}
}

func TestAnAbandonedRegistrationCanBeRepeated(t *testing.T) {
	c := startMock(t, mockyarn.Options{})
	am := c.Unmanaged(t)
	if _, err := am.Scheduler.Register(unanswered(t, c, wire.Register), rmclient.Registration{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("Register: %v", err)
	}
	if limits, err := am.Scheduler.Register(t.Context(), rmclient.Registration{}); err != nil || limits.Queue != "" {
		t.Errorf("Register again = %+v, %v; want success without limits", limits, err)
	}
	am.Obtain(yarntest.Ask(1))
}

func TestRestartAndFailover(t *testing.T) {
	t.Parallel()
	for name, ha := range map[string]bool{"restart": false, "failover": true} {
		t.Run(name, func(t *testing.T) {
			c := startMock(t, mockyarn.Options{HA: ha})
			ctx, am := t.Context(), c.Registered(t)
			for round := range 2 {
				survivor, ended := am.Start(yarn.LaunchContext{}), am.Start(yarn.LaunchContext{})
				unstarted := am.Obtain(yarntest.Ask(1))
				must(t, c.Mock.EndContainer(ended.ID, 7, ""))
				// The ResourceManager goes down with the news of that end in a reply that it never sends.
				c.Mock.Once(wire.Allocate, func(_ context.Context, apply func() error) error {
					defer c.Mock.RestartRM()
					return mockyarn.ApplyThenHangUp(ctx, apply)
				})
				if _, err := am.Scheduler.Allocate(ctx, yarntest.Ask(3)); !errors.Is(err, rmclient.ErrNotRegistered) {
					t.Fatalf("Allocate: %v", err)
				}
				if report, err := c.Client.Report(ctx, am.ID); err != nil || report.State != yarn.StateAccepted {
					t.Errorf("Report = %+v, %v", report, err)
				}

				am.Register()
				if news := am.Heartbeat(yarn.AllocateRequest{}); len(news.Granted) > 0 || am.Completed[ended.ID].ExitStatus != 7 {
					t.Errorf("first news: %+v", news)
				}
				if status, err := am.Nodes.Status(ctx, survivor); err != nil || status.Complete {
					t.Errorf("the running container: %+v, %v", status, err)
				}
				if err := am.Nodes.Start(ctx, unstarted, yarn.LaunchContext{}); !errors.Is(err, nmclient.ErrGrantVoid) {
					t.Errorf("Start of an old grant: %v", err)
				}
				if id := am.Obtain(yarntest.Ask(1)).ID.String(); !strings.HasPrefix(id, fmt.Sprintf("container_e%02d_", round+1)) {
					t.Errorf("granted %s", id)
				}
			}
		})
	}
}

func TestSubmitStartsOverWhenItIsForgotten(t *testing.T) {
	c := startMock(t, mockyarn.Options{})
	c.Mock.Once(wire.Report, mockyarn.Fail(rpc.ClassAppNotFound, "gone"))
	if _, err := c.Submit(t, yarn.Submission{Unmanaged: true}); err != nil || len(c.Mock.Submissions()) != 2 {
		t.Errorf("Submit: %v, after %d submissions; want two", err, len(c.Mock.Submissions()))
	}
}

func TestTheTokenRollsOver(t *testing.T) {
	c := startMock(t, mockyarn.Options{})
	am := c.Registered(t)
	for range 3 {
		c.Mock.RollAMKey()
		c.Mock.Once(wire.Allocate, mockyarn.HangUp) // tokens are checked only at a new connection
		am.Heartbeat(yarn.AllocateRequest{})
	}
	if _, err := c.NewAM(t, am.ID, am.Token).Scheduler.Allocate(t.Context(), yarn.AllocateRequest{}); !errors.Is(err, rmclient.ErrAttemptGone) {
		t.Errorf("with the first token: %v", err)
	}
}

func TestASilentResourceManager(t *testing.T) {
	c := startMock(t, mockyarn.Options{})
	client := rmclient.New(rmclient.Options{Addresses: c.Site.ClientAddresses, User: yarntest.User, MaxWait: 50 * time.Millisecond})
	defer client.Close()
	c.Mock.Once(wire.Queue, mockyarn.Hang(nil))
	c.Mock.Once(wire.Queue, mockyarn.Hang(nil)) // a try can end just before the call does
	_, err := client.Queues(t.Context())
	if !errors.Is(err, rmclient.ErrUnreachable) || !strings.Contains(err.Error(), c.Site.ClientAddresses[0]) {
		t.Errorf("got %v, want ErrUnreachable with the address", err)
	}
}

func TestCloseEndsACallThatHangs(t *testing.T) {
	c := startMock(t, mockyarn.Options{})
	am := c.Registered(t)
	struck := c.Mock.Once(wire.Allocate, mockyarn.Hang(nil))
	go func() {
		<-struck
		am.Scheduler.Close()
	}()
	if _, err := am.Scheduler.Allocate(t.Context(), yarn.AllocateRequest{}); !strings.Contains(fmt.Sprint(err), "closed") {
		t.Errorf("Allocate: %v", err)
	}
}

func TestProtectedTraffic(t *testing.T) {
	t.Parallel()
	for _, level := range []string{"integrity", "privacy"} {
		t.Run(level, func(t *testing.T) {
			c := startMock(t, mockyarn.Options{Site: map[string]string{"hadoop.rpc.protection": level}})
			am := c.Registered(t)
			am.Start(yarn.LaunchContext{Command: strings.Repeat("x", 200_000)})

			plain := rmclient.NewScheduler(rmclient.Options{Addresses: c.Site.SchedulerAddresses}, am.Token)
			defer plain.Close()
			if _, err := plain.Allocate(t.Context(), yarn.AllocateRequest{}); !strings.Contains(fmt.Sprint(err), level) {
				t.Errorf("without protection: %v; want an error that names the level", err)
			}
		})
	}
}

func TestHadoop31IsNotSentTagsThatItCannotStore(t *testing.T) {
	c := startMock(t, mockyarn.Options{})
	for _, tags := range [][]string{strings.Split("abcdefghijk", ""), {strings.Repeat("a", 101)}, {"naïve"}} {
		c.Mock.Once(wire.NodeAttributes, mockyarn.Fail(rpc.ClassNoSuchMethod, "unknown method"))
		_, err := c.Submit(t, yarn.Submission{AMSize: yarntest.Small, Tags: tags})
		if rejected, ok := errors.AsType[*rmclient.RejectedError](err); !ok || !strings.Contains(rejected.Reason, "Hadoop 3.1") {
			t.Errorf("%q: got %v", tags, err)
		}
	}
}
