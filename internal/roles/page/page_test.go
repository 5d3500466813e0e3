package page

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"os/user"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"go.uber.org/goleak"

	"github.com/bobbin/bobbin/internal/hadoop/site"
	"github.com/bobbin/bobbin/internal/link/handoff"
	"github.com/bobbin/bobbin/internal/process/version"
	"github.com/bobbin/bobbin/internal/roles/controller"
	"github.com/bobbin/bobbin/jobfile"
	"github.com/bobbin/bobbin/yarn"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// These addresses are only ever written into requests that go through no socket.
const proxy, standby, stranger = "127.0.0.11", "127.0.0.12", "127.0.0.13"

func options(t *testing.T, s controller.Status, settings ...string) Options {
	t.Helper()
	config, err := site.Load()
	if err != nil {
		t.Fatal(err)
	}
	config.Set("yarn.web-proxy.address", proxy+":9099")
	for pair := range slices.Chunk(settings, 2) {
		config.Set(pair[0], pair[1])
	}
	return Options{
		Site: config, Name: "nightly", Owner: "alice", WebAddress: "node0:8042", Started: time.Unix(1000, 0),
		Container: yarn.ContainerID{Attempt: yarn.AttemptID{Application: yarn.ApplicationID{ClusterTimestamp: 17, Number: 3}, Number: 2}, Number: 1},
		Status:    func() controller.Status { return s },
	}
}

func ask(t *testing.T, o Options, method, path, from, cookie string) (int, string) {
	t.Helper()
	h, err := newHandler(o)
	if err != nil {
		t.Fatal(err)
	}
	h.groupsOf = func(_ context.Context, user string) []string {
		return map[string][]string{"olga": {"staff", "ops"}, "adam": {"wheel"}}[user]
	}
	request, reply := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	request.RemoteAddr = net.JoinHostPort(from, "40000")
	request.Header.Set("X-Forwarded-For", proxy)
	if cookie != "" {
		request.Header.Set("Cookie", "proxy-user="+cookie)
	}
	h.ServeHTTP(reply, request)
	if policy := reply.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
		t.Errorf("%s %s has the policy %q", method, path, policy)
	}
	return reply.Code, reply.Body.String()
}

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.6000s", part, text)
		}
	}
}

func TestAnswersOnlyTheProxy(t *testing.T) {
	ha := []string{
		"yarn.web-proxy.address", "", "yarn.resourcemanager.ha.enabled", "true", "yarn.resourcemanager.ha.rm-ids", "a,b",
		"yarn.resourcemanager.hostname.a", proxy, "yarn.resourcemanager.hostname.b", standby,
	}
	// The site turns a loopback ResourceManager into this machine's name, so name the pair outright.
	h, err := newHandler(options(t, controller.Status{}, ha...))
	if err != nil || len(h.yarn.ProxyAddresses) != 2 {
		t.Fatalf("under HA: %+v, %v", h, err)
	}
	h.yarn.ProxyAddresses = []string{proxy + ":8088", standby}
	for from, want := range map[string]bool{proxy: true, standby: true, "::ffff:" + standby: true, stranger: false, "": false} {
		if got := h.fromProxy(t.Context(), net.JoinHostPort(from, "1")); got != want {
			t.Errorf("%q is a proxy: %v", from, got)
		}
	}
	for _, path := range []string{"/", "/metrics", "/other"} {
		if code, body := ask(t, options(t, controller.Status{}), "GET", path, stranger, "alice"); code != http.StatusForbidden {
			t.Errorf("%s from elsewhere: %d", path, code)
		} else {
			mustContain(t, body, "http://"+proxy+":9099/proxy/application_17_0003/")
		}
	}
}

func TestViewers(t *testing.T) {
	named := jobfile.Viewers{Users: []string{"bob@EXAMPLE.ORG"}, Groups: []string{"ops"}}
	all := []string{"", "alice", "bob%40EXAMPLE.ORG", "olga", "root", "adam", "eve", "*", "%zz"}
	for _, c := range []struct {
		enabled, admins string
		viewers         jobfile.Viewers
		want            []string
	}{
		{"false", "", jobfile.Viewers{}, all},
		{"false", "", named, all[1:4]},
		{"true", "", named, all}, // Hadoop makes everyone an administrator by default
		{"true", " ", jobfile.Viewers{}, all[1:2]},
		{"true", " wheel", jobfile.Viewers{}, []string{"alice", "adam"}},
		{"true", "yarn,root other, wheel", named, all[1:6]},
		{"true", " ", jobfile.Viewers{Users: []string{"*"}}, all},
	} {
		o := options(t, controller.Status{}, "yarn.acl.enable", c.enabled, "yarn.admin.acl", c.admins)
		o.Viewers = c.viewers
		for _, path := range []string{"/", "/metrics"} {
			got := slices.DeleteFunc(slices.Clone(all), func(user string) bool {
				code, _ := ask(t, o, "GET", path, proxy, user)
				return code == http.StatusForbidden
			})
			if !slices.Equal(got, c.want) {
				t.Errorf("%+v: %s admits %q", c, path, got)
			}
		}
	}
}

func TestUnixGroups(t *testing.T) {
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	if groups := unixGroups(t.Context(), me.Username); len(groups) == 0 {
		t.Errorf("%s has no groups", me.Username)
	}
	if groups := unixGroups(t.Context(), "--help"); len(groups) > 0 {
		t.Errorf("a name was taken for an option: %q", groups)
	}
}

func TestPageAndMetrics(t *testing.T) {
	const hostile = "<script>\"x\"</script>\xff\u202e"
	o := options(t, controller.Status{Phase: "running", Notice: hostile, Progress: handoff.Progress{Permille: 425, Text: hostile}, Roles: []controller.RoleStatus{{
		Role: jobfile.Role{Name: hostile, Program: jobfile.Program{MemoryMB: 512, Cores: 1}, GPUs: 2, Restarts: 3}, Wanted: 2, RestartsUsed: 1,
		Workers: []controller.Worker{
			{ExecutorStarted: handoff.ExecutorStarted{Rank: -1, Container: "c4"}, State: controller.StateHeld},
			{ExecutorStarted: handoff.ExecutorStarted{Rank: 0, Container: "c3"}, State: controller.StateRunning, WebAddress: "node1:8042"},
			{ExecutorStarted: handoff.ExecutorStarted{Rank: 0, Container: "c2"}, State: controller.StateFailed, Ending: handoff.ExecutorEnded{Reason: hostile}, Started: time.Unix(5, 0), Ended: time.Unix(70, 0)},
		},
	}}})
	o.Name, o.Owner = hostile, hostile
	_, page := ask(t, o, "GET", "/", proxy, "")
	mustContain(t, page, "&lt;script&gt;", "42%", "512 MiB, 1 core, 2 GPUs", "1 of 3 restarts", "1 failed", "1m5s", `http-equiv="refresh"`,
		`href="http://node1:8042/node/containerlogs/c3/%3Cscript`, `href="/proxy/application_17_0003/metrics"`)
	if strings.Contains(page, "<script") || strings.Contains(page, "\u202e") || !utf8.ValidString(page) {
		t.Errorf("the user's text is not only text:\n%s", page)
	}
	if _, page := ask(t, o, "GET", "/?paused=1", proxy, ""); strings.Contains(page, "refresh") {
		t.Error("a paused page refreshes")
	}
	_, metrics := ask(t, o, "GET", "/metrics", proxy, "")
	const role = `role="<script>\"x\"</script>` + "\uFFFD\uFFFD\""
	mustContain(t, metrics, "bobbin_job_attempt 2\n", "bobbin_job_progress_ratio 0.425\n", "bobbin_job_start_time_seconds 1000\n",
		"bobbin_role_wanted_workers{"+role+"} 2\n", "bobbin_role_workers{"+role+`,state="failed"} 1`, `state="stopped"} 0`,
		"bobbin_role_restarts_used{"+role+"} 1\n", "bobbin_role_restarts_allowed{"+role+"} 3\n")

	if mustContain(t, metrics, "bobbin_am_process_resident_memory_bytes "); strings.Contains(metrics, "network") {
		t.Errorf("the host's traffic is shown as the job's:\n%s", metrics)
	}

	if code, _ := ask(t, o, "PUT", "/", proxy, ""); code != http.StatusMethodNotAllowed {
		t.Errorf("PUT: %d", code)
	}
}

func TestLargeRoleKeepsItsFailures(t *testing.T) {
	workers := make([]controller.Worker, mostRows+100)
	for rank := range workers {
		workers[rank] = controller.Worker{ExecutorStarted: handoff.ExecutorStarted{Rank: rank, Container: fmt.Sprint("c", rank)}, State: controller.StateRunning}
	}
	workers[len(workers)-1].State, workers[len(workers)-1].Ending.Reason = controller.StateFailed, "the cause"+strings.Repeat("x", 1<<20)
	_, page := ask(t, options(t, controller.Status{Roles: []controller.RoleStatus{{Workers: workers}}}), "GET", "/", proxy, "")
	mustContain(t, page, "the cause", "100 more are left out")
	if len(page) > 200<<10 || workers[0].Rank != 0 {
		t.Errorf("the page has %d bytes, and the status starts with rank %d", len(page), workers[0].Rank)
	}
}

func TestServe(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	stop, err := Serve(listener, options(t, controller.Status{}, "yarn.web-proxy.address", "localhost:9099"))
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	for range mostConnections + 1 {
		reply, err := http.Get("http://" + listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		page, _ := io.ReadAll(reply.Body)
		_ = reply.Body.Close()
		mustContain(t, string(page), "<h1>nightly")
	}
}

// The other programs are held to small sizes and quick starts.
func TestOnlyAMLinksPrometheus(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", version.Module+"/cmd/bobbin", version.Module+"/cmd/executor-launcher").Output()
	if err != nil || !strings.Contains(string(output), version.Module+"/yarn\n") {
		t.Fatalf("go list: %v\n%s", err, output)
	}
	if strings.Contains(string(output), "prometheus") {
		t.Error("bobbin or executor-launcher imports the Prometheus client")
	}
}
