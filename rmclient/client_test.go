package rmclient_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/test/support/yarntest"
	"github.com/bobbin/bobbin/yarn"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var must = yarntest.Must

func TestDescribesTheCluster(t *testing.T) {
	yarntest.OnEach(t, func(t *testing.T, c *yarntest.Cluster) {
		first, largest, err := c.Client.NewApplication(t.Context())
		must(t, err)
		second, _, err := c.Client.NewApplication(t.Context())
		must(t, err)
		if first.Compare(second) >= 0 || largest.MemoryMB != 8192 || largest.VCores != 4 || largest.Custom != nil {
			t.Errorf("ids %v then %v, largest container %+v", first, second, largest)
		}

		queues, err := c.Client.Queues(t.Context())
		if want := []string{"root.default", "root.small"}; err != nil || !slices.Equal(queues, want) {
			t.Errorf("Queues = %q, %v; want %q", queues, err, want)
		}

		nodes, err := c.Client.Nodes(t.Context())
		if err != nil || len(nodes) == 0 || nodes[0].ID.Host != "localhost" || nodes[0].Rack != "/default-rack" || nodes[0].Decommissioning {
			t.Errorf("Nodes = %+v, %v", nodes, err)
		}
	})
}

func TestSubmitListAndKill(t *testing.T) {
	yarntest.OnEach(t, func(t *testing.T, c *yarntest.Cluster) {
		ctx := t.Context()
		id, _, err := c.Client.NewApplication(ctx)
		must(t, err)
		tag := "Tag-" + id.String()
		submission := yarn.Submission{Name: "naïve {{job}}", Type: "A-TYPE-OF-MORE-THAN-20", Queue: "small", Tags: []string{tag}, Unmanaged: true}
		report, err := c.Submit(t, submission)
		must(t, err)
		if report.State != yarn.StateAccepted || report.Name != submission.Name || report.Type != "A-TYPE-OF-MORE-THAN-" ||
			strings.TrimPrefix(report.Queue, "root.") != "small" || report.User != yarntest.User || !slices.Equal(report.Tags, []string{strings.ToLower(tag)}) ||
			report.Host != "" || report.Started.IsZero() || !report.Finished.IsZero() {
			t.Errorf("first report: %+v", report)
		}

		submission.ID, submission.Name = report.ID, "another name"
		if again, err := c.Client.Submit(ctx, submission); err != nil || again.Name != report.Name {
			t.Errorf("second Submit = %+v, %v; want the first application unchanged", again, err)
		}

		for _, test := range []struct {
			filter rmclient.Filter
			want   int
		}{
			{rmclient.Filter{}, 1},
			{rmclient.Filter{Users: []string{"bob", yarntest.User}, Types: []string{"a-type-of-more-than-"}, States: []yarn.State{yarn.StateAccepted}}, 1},
			{rmclient.Filter{Users: []string{"bob"}}, 0},
			{rmclient.Filter{Types: []string{"SPARK"}}, 0},
			{rmclient.Filter{States: []yarn.State{yarn.StateRunning, yarn.StateKilled}}, 0},
		} {
			test.filter.Tags = []string{tag}
			if reports, err := c.Client.List(ctx, test.filter); err != nil || len(reports) != test.want {
				t.Errorf("List(%+v) = %+v, %v; want %d", test.filter, reports, err, test.want)
			}
		}

		must(t, c.Client.Kill(ctx, report.ID, "enough of that"))
		report = c.AwaitEnd(t, report.ID)
		if report.State != yarn.StateKilled || report.FinalStatus != yarn.StatusKilled || report.Finished.IsZero() ||
			!strings.Contains(report.Diagnostics, "enough of that") {
			t.Errorf("report after Kill: %+v", report)
		}
	})
}

func TestRejectedSubmissions(t *testing.T) {
	yarntest.OnEach(t, func(t *testing.T, c *yarntest.Cluster) {
		for want, submission := range map[string]yarn.Submission{
			"unknown queue":   {Queue: "nope", AMSize: yarntest.Small},
			"maximum allowed": {AMSize: yarn.Resource{MemoryMB: 1 << 20, VCores: 1}},
			"label":           {AMSize: yarntest.Small, AMNodeLabel: "gpu"},
			"tags":            {AMSize: yarntest.Small, Tags: strings.Split("abcdefghijk", "")},
		} {
			submission.AM.Command = "true"
			_, err := c.Submit(t, submission)
			rejected, ok := errors.AsType[*rmclient.RejectedError](err)
			if !ok || !strings.Contains(strings.ToLower(rejected.Reason), want) || strings.ContainsAny(rejected.Reason, "\n\t") {
				t.Errorf("got %v; want a rejection of one line that has %q", err, want)
			}
			t.Log(err)
		}
	})
}

func TestUnknownApplication(t *testing.T) {
	yarntest.OnEach(t, func(t *testing.T, c *yarntest.Cluster) {
		id := yarn.ApplicationID{ClusterTimestamp: 1, Number: 1}
		_, reportErr := c.Client.Report(t.Context(), id)
		_, attemptsErr := c.Client.Attempts(t.Context(), id)
		for _, err := range []error{reportErr, attemptsErr, c.Client.Kill(t.Context(), id, "")} {
			if !errors.Is(err, rmclient.ErrUnknownApplication) || !strings.Contains(err.Error(), id.String()) {
				t.Errorf("got %v, want ErrUnknownApplication with the id", err)
			}
		}
	})
}

func TestWrongPort(t *testing.T) {
	yarntest.OnEach(t, func(t *testing.T, c *yarntest.Cluster) {
		for _, addresses := range [][]string{c.Site.SchedulerAddresses, {c.WebAddress}} {
			client := rmclient.New(rmclient.Options{Addresses: addresses, User: yarntest.User})
			defer client.Close()
			_, err := client.Queues(t.Context())
			if err == nil || errors.Is(err, rmclient.ErrUnreachable) || !strings.Contains(err.Error(), "check the port") {
				t.Errorf("at %s: got %v; want advice on the port, at once", addresses, err)
			}
			t.Log(err)
		}
	})
}
