package spark

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/download"
	"github.com/bobbin/bobbin/internal/usercache"
)

// downloadFiles puts local copies in place of the files that must pass through this machine.
// It is the last step of FindFiles, so a job with a mistake in it fetches nothing.
func (f *finder) downloadFiles() error {
	forced := f.list("spark.yarn.dist.forceDownloadSchemes")
	for i, file := range f.files {
		scheme, isSpark := file.source.url.Scheme, strings.HasPrefix(file.link, libsLink)
		isForced := scheme != "file" && !isSpark && (slices.Contains(forced, scheme) || slices.Contains(forced, "*"))
		if !file.source.onTheWeb() && !isForced {
			continue
		}
		path, err := f.download(file.source)
		if err != nil {
			return err
		}
		f.files[i].source.url = url.URL{Scheme: "file", Path: path}
	}
	return nil
}

// download returns the path of a local copy.
func (f *finder) download(at location) (path string, err error) {
	if path := f.downloaded[at.url]; path != "" {
		return path, nil
	}
	dir, err := usercache.Path("downloads")
	var store download.Store
	if err == nil {
		store, err = download.Open(dir)
	}
	if err != nil {
		return "", f.HandOver(fmt.Sprintf("%v must be downloaded, and there is no folder for that (%v)", at, err))
	}
	switch path, err = f.fetch(store, at); {
	case errors.As(err, new(*tls.CertificateVerificationError)): // sites often teach only Java their own authority
		return "", f.HandOver(fmt.Sprintf("the certificate of %s is not trusted (%v), though Java may trust it", at.url.Host, err))
	case err != nil:
		return "", fmt.Errorf("download %v: %w", at, err)
	}
	f.downloaded[at.url] = path
	return path, nil
}

func (f *finder) fetch(store download.Store, at location) (string, error) {
	if at.onTheWeb() {
		patience := read(&f.reader, "spark.files.fetchTimeout", 60*int64(time.Second), "a time such as 60s", func(text string) (int64, bool) {
			return parseScaled(text, timeUnits, int64(time.Second))
		})
		return store.Get(f.ctx, at.url, cmp.Or(time.Duration(patience), 24*time.Hour)) // to Java, 0 is no limit
	}
	remote, err := f.fileSystems.Open(f.ctx, at.url)
	if err != nil {
		return "", err
	}
	defer func() { _ = remote.Close() }()
	return store.Save(at.name(), remote)
}
