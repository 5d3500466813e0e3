package download

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) Store {
	store, err := Open(filepath.Join(t.TempDir(), "store"))
	must(t, err)
	return store
}

func serve(t *testing.T, handler http.HandlerFunc) url.URL {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return url.URL{Scheme: "http", Host: server.Listener.Addr().String(), Path: "/dir/env.tar.gz"}
}

func gets(t *testing.T, store Store, u url.URL, want string) string {
	t.Helper()
	path, err := store.Get(t.Context(), u, time.Minute)
	must(t, err)
	if data, err := os.ReadFile(path); err != nil || string(data) != want || filepath.Base(path) != "env.tar.gz" {
		t.Fatalf("%s holds %q, %v; want %q", path, data, err, want)
	}
	return path
}

func TestOnlyWhatChangedIsSentAgain(t *testing.T) {
	var version, bodies atomic.Int32
	store, u := newStore(t), serve(t, func(w http.ResponseWriter, r *http.Request) {
		etag := fmt.Sprintf(`"%d"`, version.Load())
		if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		bodies.Add(1)
		fmt.Fprint(w, version.Load())
	})
	gets(t, store, u, "0")
	gets(t, store, u, "0")
	version.Add(1)
	must(t, os.Remove(gets(t, store, u, "1")))
	gets(t, store, u, "1")
	if bodies.Load() != 3 {
		t.Errorf("%d bodies were sent, want one for each version and one for the lost copy", bodies.Load())
	}
}

func TestACopyKeepsItsBytesAndItsInode(t *testing.T) {
	var packed bytes.Buffer
	must(t, gzip.NewWriter(&packed).Close())
	store, u := newStore(t), serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		fmt.Fprint(w, packed.String())
	})
	first, err := os.Stat(gets(t, store, u, packed.String()))
	must(t, err)
	if second, err := os.Stat(gets(t, store, u, packed.String())); err != nil || !os.SameFile(first, second) {
		t.Errorf("the copy was replaced (%v)", err)
	}
}

func TestFailuresLeaveNothing(t *testing.T) {
	for _, test := range []struct {
		want     string
		patience time.Duration
		handler  http.HandlerFunc
	}{
		{"404 Not Found", time.Minute, http.NotFound},
		{"304 Not Modified", time.Minute, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotModified) }},
		{"unexpected EOF", time.Minute, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "short")
		}},
		{"sent nothing for 50ms", 50 * time.Millisecond, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, "a start")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}},
		{"stopped after 10 redirects", time.Minute, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		}},
	} {
		store, u := newStore(t), serve(t, test.handler)
		u.RawQuery = "sig=hunter2"
		_, err := store.Get(t.Context(), u, test.patience)
		if left, _ := os.ReadDir(string(store)); err == nil || !strings.Contains(err.Error(), test.want) ||
			strings.Contains(err.Error(), "hunter2") || len(left) > 0 {
			t.Errorf("got %v, which left %v; want %q", err, left, test.want)
		}
	}
	for _, name := range []string{"", ".", "..", "/", "a/b"} {
		if path, err := newStore(t).Save(name, strings.NewReader("")); err == nil {
			t.Errorf("%q was saved as %s", name, path)
		}
	}
}

func TestUnusedCopiesGo(t *testing.T) {
	store := newStore(t)
	save := func(content string) string {
		path, err := store.Save("a", strings.NewReader(content))
		must(t, err)
		return path
	}
	unused, used := save("unused"), save("used")
	for _, path := range []string{unused, used} {
		must(t, os.Chtimes(filepath.Dir(path), time.Time{}, time.Now().Add(-keepFor-time.Hour)))
	}
	save("used")
	_, err := Open(string(store))
	must(t, err)
	_, errUnused := os.Stat(unused)
	if _, errUsed := os.Stat(used); errUnused == nil || errUsed != nil {
		t.Errorf("the unused copy: %v; the used one: %v", errUnused, errUsed)
	}
}
