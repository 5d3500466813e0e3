package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/internal/hadoop/site"
	"github.com/bobbin/bobbin/login"
	"github.com/bobbin/bobbin/yarn"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func answering(t *testing.T, code int, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	})
}

func client(managers ...string) Client {
	return Client{scheme: "http://", who: login.Named("ann"), web: newWeb(nil), managers: managers}
}

func TestAddressesComeFromTheSite(t *testing.T) {
	for settings, want := range map[string][]string{
		"hostname=rm":                      {"rm:8088"},
		"address=rm:1":                     {"rm:8088"},
		"hostname=rm webapp.address=web:2": {"web:2"},
		"ha.enabled=true ha.rm-ids=a,b hostname.a=x hostname.b=y": {"x:8088", "y:8088"},
	} {
		hadoop, _ := site.Load()
		for setting := range strings.FieldsSeq(settings) {
			key, value, _ := strings.Cut(setting, "=")
			hadoop.Set("yarn.resourcemanager."+key, value)
		}
		if c, err := New(hadoop, "ann"); err != nil || !slices.Equal(c.managers, want) {
			t.Errorf("%s: got %v, %v", settings, c.managers, err)
		}
	}
}

func TestOnlyTheActiveManagerCounts(t *testing.T) {
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	standby := answering(t, http.StatusTemporaryRedirect, "This is standby RM.")
	active := answering(t, http.StatusOK, `{"appAttempts": {"appAttempt": [{"id": 2}, {"id": 1, "nodeId": "n:1"}]}}`)
	attempts, err := client(silent, standby, active).Attempts(t.Context(), yarn.ApplicationID{})
	if err != nil || !slices.Equal(attempts, []Attempt{{Number: 1, Node: "n:1"}, {Number: 2}}) {
		t.Errorf("got %v, %v", attempts, err)
	}
	for body, want := range map[string]error{`{"RemoteException": {"exception": "NotFoundException"}}`: ErrNotFound, "404 page not found": ErrNoService} {
		if _, err := client(standby, answering(t, http.StatusNotFound, body)).Attempts(t.Context(), yarn.ApplicationID{}); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestCopyLogIsExactWhileTheLogGrows(t *testing.T) {
	var whole strings.Builder
	for i := range 20000 {
		fmt.Fprintf(&whole, "LogLength:%d\xff\n", i)
	}
	const start, growth = 100000, 5000
	for offset, wantRequests := range map[int]int{0: 1, 1: 2, 50000: 2, start + growth - firstTail - 1: 2, start + growth - firstTail: 1, start + growth: 1} {
		length, requests := start, 0
		node := serve(t, func(w http.ResponseWriter, r *http.Request) {
			length, requests = length+growth, requests+1
			content := whole.String()[:length]
			if size, err := strconv.Atoi(r.FormValue("size")); err == nil {
				content = content[max(0, length+size):]
			}
			fmt.Fprintf(w, "Container: c on n\n====\nLogType:stdout\nLogLength:%d\nLogContents:\n%sEnd of LogType:stdout.\n", length, content)
		})
		var got strings.Builder
		written, err := client().CopyLog(t.Context(), node, "c", "stdout", int64(offset), &got)
		if err != nil || got.String() != whole.String()[offset:length] || int(written) != got.Len() || requests != wantRequests {
			t.Errorf("from %d of %d: %d bytes in %d requests, and %v", offset, length, got.Len(), requests, err)
		}
	}
}

func TestCopyLogTellsItsFailuresApart(t *testing.T) {
	for want, node := range map[string]string{
		"not found":                answering(t, http.StatusTemporaryRedirect, ""),
		"unexpected EOF":           answering(t, http.StatusOK, "LogLength:9\nLogContents:\nshort"),
		"is not a container's log": answering(t, http.StatusOK, "<html>\nLogContents:\n"),
		"Error: User [ann] is not": answering(t, http.StatusInternalServerError, "User [ann] is not authorized"),
	} {
		if _, err := client().CopyLog(t.Context(), node, "c", "stdout", 0, io.Discard); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFairQueues(t *testing.T) {
	root, err := parseQueues([]byte(`{"scheduler": {"schedulerInfo": {"type": "fairScheduler", "rootQueue": {"queueName": "root", "childQueues": {"queue": [
		{"queueName": "root.small", "maxApps": 3, "numActiveApps": 2, "maxResources": {"memory": 3072, "vCores": 4}, "usedResources": {"memory": 1024, "vCores": 1}}]}}}}}`))
	want := Queue{Path: "root.small", Grows: true, CountsCores: true, Active: 2, MaxActive: 3, Shares: map[string]Share{"": {Size{1024, 1}, Size{3072, 4}}}}
	if path := root.Find("small"); err != nil || len(path) != 2 || !reflect.DeepEqual(path[1], want) || root.Find("mall") != nil {
		t.Errorf("got %+v, %v", path, err)
	}
}

func TestSharedLabelsInEachShapeOfReply(t *testing.T) {
	for body, want := range map[string][]string{
		`{}`: nil,
		`{"nodeLabelInfo": {"name": "spot", "exclusivity": "false"}}`:                                         {"spot"},
		`{"nodeLabelInfo": [{"name": "gpu", "exclusivity": "true"}, {"name": "spot", "exclusivity": false}]}`: {"spot"},
	} {
		if got, err := client(answering(t, http.StatusOK, body)).SharedLabels(t.Context()); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", body, got, err)
		}
	}
}
