package web

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bobbin/bobbin/internal/hadoop/site"
)

func timelineSite(settings string) *site.Config {
	hadoop := site.Defaults()
	hadoop.Set("yarn.resourcemanager.principal", "yarn/rm@MILL")
	for _, setting := range strings.Fields("enabled=true http-authentication.type=kerberos client.retry-interval-ms=1 " + settings) {
		key, value, _ := strings.Cut(setting, "=")
		hadoop.Set(TimelinePrefix+key, value)
	}
	return hadoop
}

func TestWhichTimelineServicesNeedAToken(t *testing.T) {
	for settings, want := range map[string]bool{
		"": true, "version=1.5f": true, "version=2.0": false, "version=2.0 versions=1.5f,2.0f": true, "versions=2.0f": false,
		"enabled=false": false, "http-authentication.type=simple": false,
	} {
		if got := TimelineNeedsToken(timelineSite(settings)); got != want {
			t.Errorf("%q: got %v", settings, got)
		}
	}
}

func TestTimelineToken(t *testing.T) {
	const whole = "AmlkAnB3BGtpbmQA" // id, pw, kind, and no service
	for _, test := range []struct {
		code        int
		text, fault string
	}{{200, whole, ""}, {200, whole[:12], "damaged"}, {200, "", "damaged"}, {403, "", "403"}} {
		var calls atomic.Int32
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1); r.FormValue("renewer") != "yarn/rm@MILL" {
				t.Errorf("the request is %v", r.URL)
			}
			w.WriteHeader(test.code)
			fmt.Fprintf(w, `{"Token":{"urlString":%q}}`, test.text)
		})
		hadoop := timelineSite("webapp.address=" + address)
		client, err := New(hadoop, "ada")
		if err != nil {
			t.Fatal(err)
		}
		token, err := client.TimelineToken(t.Context(), hadoop)
		if got := fmt.Sprintf("%s %s %s %s", token.Identifier, token.Password, token.Kind, token.Service); test.fault == "" && (err != nil || got != "id pw kind "+address) ||
			test.fault != "" && (err == nil || !strings.Contains(err.Error(), test.fault)) || calls.Load() != 1 {
			t.Errorf("%+v: got %q and %v after %d calls", test, got, err, calls.Load())
		}
	}
}

func TestATimelineServiceThatIsNotTrustedDiffersFromOneThatIsDown(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	hadoop := timelineSite("webapp.https.address=" + server.Listener.Addr().String())
	hadoop.Set("yarn.http.policy", "HTTPS_ONLY")
	client, err := New(hadoop, "ada")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.TimelineToken(t.Context(), hadoop); !RefusedByTLS(err) {
		t.Errorf("an unknown certificate gives %v", err)
	}
	server.Close()
	if _, err := client.TimelineToken(t.Context(), hadoop); err == nil || RefusedByTLS(err) {
		t.Errorf("a closed port gives %v", err)
	}
}
