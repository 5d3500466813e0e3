package localized

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bobbin/bobbin/internal/hadoop/credentials"
	"github.com/bobbin/bobbin/internal/hadoop/site"
	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/internal/store/staging"
	"github.com/bobbin/bobbin/login"
)

// refetch gives this container copies of its own, since others may be using the node's. Later jobs get new entries.
func (m Manifest) refetch(ctx context.Context, links []string, siteFile string) error {
	fileSystems, err := openFileSystems(siteFile)
	if err != nil {
		return err
	}
	defer func() { _ = fileSystems.Close() }()
	for _, link := range links {
		staging.MarkDamaged(ctx, fileSystems, m[link].CacheDir, m[link].URL)
		fresh, err := fetch(ctx, fileSystems, m[link])
		if err != nil {
			return err
		}
		if err := errors.Join(os.Remove(link), os.Symlink(fresh, link)); err != nil {
			return err
		}
	}
	return nil
}

// openFileSystems acts as the job's user, with the container's tokens.
func openFileSystems(siteFile string) (*filesystem.Set, error) {
	hadoop := site.Defaults()
	if err := hadoop.AddFile(siteFile); err != nil {
		return nil, err
	}
	yarnSite, err := hadoop.YARN()
	if err != nil {
		return nil, err
	}
	user := os.Getenv("USER") // YARN sets it, whoever owns the process
	who := login.Named(user)
	if yarnSite.Kerberos {
		data, err := os.ReadFile(os.Getenv(credentials.EnvTokenFile))
		if err != nil {
			return nil, err
		}
		set, err := credentials.Parse(data)
		if err != nil {
			return nil, err
		}
		if who, err = login.New(login.Options{Secure: true, User: user, Tokens: slices.Collect(maps.Values(set.Tokens))}); err != nil {
			return nil, err
		}
	}
	return filesystem.NewSet(hadoop, filesystem.Options{Login: who}), nil
}

// fetch returns the path of a new copy below the working directory.
func fetch(ctx context.Context, fileSystems *filesystem.Set, file entry) (string, error) {
	if err := os.MkdirAll(freshDir, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(freshDir, "")
	if err != nil {
		return "", err
	}
	in, err := fileSystems.Open(ctx, file.URL)
	if err != nil {
		return "", err
	}
	defer func() { _ = in.Close() }()
	name := path.Base(file.URL.Path)
	download, err := os.Create(filepath.Join(dir, "packed-"+name))
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(download.Name()) }()
	_, err = io.Copy(download, in)
	if err := errors.Join(err, download.Close()); err != nil {
		return "", err
	}
	if err := Unpack(download.Name(), filepath.Join(dir, name), file.Archive, 0o500); err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(dir, name))
}
