package download

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// Get returns the path of a copy of an http or https URL. The server is always asked, but
// need not send again what has the same ETag. patience is how long it may stay silent.
// Errors do not quote the URL, which may hold a secret.
func (s Store) Get(ctx context.Context, u url.URL, patience time.Duration) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() { cancel(fmt.Errorf("the server sent nothing for %v", patience)) })
	defer silence.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return "", withoutURL(err)
	}
	// Otherwise a .tar.gz that its server calls gzip-encoded would be unpacked on the way.
	request.Header.Set("Accept-Encoding", "identity")
	note := filepath.Join(string(s), fmt.Sprintf("%x.etag", sha256.Sum256([]byte(u.String()))))
	etag, copied := readNote(note)
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), withoutURL(err))
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode == http.StatusNotModified && etag != "":
		return copied, markUsed(note)
	case response.StatusCode != http.StatusOK:
		return "", fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}

	if copied, err = s.Save(path.Base(u.Path), patientReader{response.Body, silence, patience}); err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	// A weak tag does not promise the same bytes.
	if etag = response.Header.Get("ETag"); strings.HasPrefix(etag, `"`) {
		s.writeNote(note, etag, copied)
	}
	return copied, nil
}

// readNote returns a URL's last tag and copy, or nothing if that copy is gone.
func readNote(note string) (etag, copied string) {
	data, _ := os.ReadFile(note)
	etag, copied, _ = strings.Cut(string(data), "\n")
	if _, err := os.Stat(copied); err != nil || markUsed(filepath.Dir(copied)) != nil {
		return "", ""
	}
	return etag, copied
}

// writeNote may fail, which costs only another download.
func (s Store) writeNote(note, etag, copied string) {
	partial, err := os.CreateTemp(string(s), "partial-")
	if err != nil {
		return
	}
	_, err = partial.WriteString(etag + "\n" + copied)
	if errors.Join(err, partial.Close()) != nil || os.Rename(partial.Name(), note) != nil {
		_ = os.Remove(partial.Name())
	}
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// patientReader puts off a timer with each read.
type patientReader struct {
	io.Reader
	timer    *time.Timer
	patience time.Duration
}

func (r patientReader) Read(p []byte) (int, error) {
	r.timer.Reset(r.patience)
	return r.Reader.Read(p)
}
