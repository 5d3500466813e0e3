package plan

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/spark/container"
	"github.com/bobbin/bobbin/internal/store/download"
)

// localCopy is a remote file's content on this machine.
type localCopy struct {
	// kept is a path in the store of downloads. Without one, opened is a file that is in no folder.
	kept   string
	opened *os.File
}

// downloadFiles puts local copies in place of the files that must pass through this machine.
// It is the last step of find, so a job with a mistake in it fetches nothing from the web, and keeps nothing.
func (f *finder) downloadFiles() error {
	forced := f.List("spark.yarn.dist.forceDownloadSchemes")
	for i, file := range f.files {
		scheme, isSpark := file.source.URL.Scheme, strings.HasPrefix(file.link, container.LibsLink)
		isForced := scheme != "file" && !isSpark && (slices.Contains(forced, scheme) || slices.Contains(forced, "*"))
		if !file.source.OnTheWeb() && !isForced && f.foreign[file.source.URL] == nil {
			continue
		}
		if err := f.download(&f.files[i]); err != nil {
			return err
		}
		if found := f.foreign[file.source.URL]; found != nil && found.version != "" && found.copy.kept == "" && !file.own {
			if kept := download.Keep(found.version, file.source.Name(), found.copy.opened); kept != "" {
				found.copy, f.files[i].copy = localCopy{kept: kept}, localCopy{kept: kept}
			}
		}
	}
	return nil
}

// download gives the file its local copy.
func (f *finder) download(file *shippedFile) error {
	at := file.source
	if done, ok := f.downloaded[at.URL]; ok {
		file.copy = done
		return nil
	}
	switch err := f.fetch(file); {
	case errors.As(err, new(*tls.CertificateVerificationError)): // sites often teach only Java their own authority
		return f.spec.Fallback(fmt.Sprintf("the certificate of %s is not trusted (%v), though Java may trust it", at.URL.Host, err))
	case err != nil:
		return fmt.Errorf("download %v: %w", at, err)
	}
	f.downloaded[at.URL] = file.copy
	return nil
}

func (f *finder) fetch(file *shippedFile) (err error) {
	at := file.source
	if found := f.foreign[at.URL]; found != nil {
		file.copy = found.copy
		return nil
	}
	if !at.OnTheWeb() {
		remote, err := f.fileSystems.Open(f.ctx, at.URL)
		if err != nil {
			return err
		}
		defer func() { _ = remote.Close() }()
		file.copy.opened, err = download.Spool(remote)
		return err
	}
	patience := cmp.Or(f.Seconds("spark.files.fetchTimeout", time.Minute), 24*time.Hour) // to Java, 0 is no limit
	file.copy.kept, file.copy.opened, err = download.Get(f.ctx, at.URL, patience, !file.own)
	return err
}
