package staging

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/filesystem"
	"github.com/bobbin/bobbin/yarn"
)

// The notes on a shelf. Each prefix is followed by the name of an entry, or by a date.
const (
	madePrefix   = "made-"
	misfitPrefix = "misfit-"
	triedPrefix  = "tried-"
)

const (
	// After maxTries in a row have made nothing that fits, there is no other until the first is triesLife old.
	maxTries  = 3
	triesLife = 30 * 24 * time.Hour
	maxLabel  = 1 << 20
)

// A Shelf finds a product: a zip that an application has made, and that submitters know only by
// what it was made for. The product is an ordinary entry. The shelf is a folder of notes beside
// the entries, and is collected as they are.
type Shelf struct {
	area *Area
	dir  place
}

// Shelf returns the shelf for a key on this Area's cluster. The Area must have a cache.
func (a *Area) Shelf(key string) Shelf {
	return Shelf{a, a.cache.join(fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "shelf %q %q", a.options.Cluster, key))))}
}

// OpenShelf returns the shelf at a URL, for the application that is to fill it.
func OpenShelf(ctx context.Context, systems *filesystem.Set, at url.URL, replication int) (Shelf, error) {
	system, at, err := systems.Resolve(ctx, at)
	if err != nil {
		return Shelf{}, err
	}
	a, dir := newArea(systems, Options{Replication: replication}), place{system, at}
	a.cache = dir.parent()
	if !entryPattern.MatchString(path.Base(at.Path)) || path.Base(a.cache.path()) != formatVersion {
		return Shelf{}, fmt.Errorf("%s is not a shelf of a %s cache", dir, formatVersion)
	}
	return Shelf{a, dir}, nil
}

// URL is for OpenShelf.
func (s Shelf) URL() url.URL { return s.dir.url }

// productName lets a product lead back to its shelf.
func (s Shelf) productName() string { return "product-" + path.Base(s.dir.path()) + ".zip" }

// Take returns the newest product, or nil, and whether to try for a new one.
// Like Cache, it keeps the product for the Area's application.
func (s Shelf) Take(ctx context.Context) (product *yarn.LocalResource, due bool, err error) {
	if err := s.area.trustCache(ctx); err != nil {
		return nil, false, err
	}
	notes, err := list(ctx, s.dir)
	if err != nil {
		return nil, false, err
	}
	entry, misfit := newestProduct(notes)
	if entry != "" {
		_ = s.dir.system.SetTime(ctx, s.dir.path(), time.Now()) // a shelf that is collected costs one more try
		found, err := s.area.findEntry(ctx, path.Join(entry, s.productName()), nil)
		if err == nil {
			product = &found
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, false, err
		}
	}
	return product, (product == nil || misfit) && MayTry(notes, s.area.now()), nil
}

func newestProduct(notes []fs.FileInfo) (entry string, misfit bool) {
	var newest time.Time
	for _, note := range notes {
		if name, ok := strings.CutPrefix(note.Name(), madePrefix); ok && entryPattern.MatchString(name) && note.ModTime().After(newest) {
			entry, newest = name, note.ModTime()
		}
	}
	return entry, isMisfit(notes, entry)
}

func isMisfit(notes []fs.FileInfo, entry string) bool {
	return slices.ContainsFunc(notes, func(note fs.FileInfo) bool { return note.Name() == misfitPrefix+entry })
}

// TryName is the name of the folder whose maker has the day's try.
func TryName(now time.Time) string { return triedPrefix + now.UTC().Format(time.DateOnly) }

// MayTry allows one try a day, and few that come to nothing or to a misfit.
func MayTry(notes []fs.FileInfo, now time.Time) bool {
	since := now.Add(-triesLife)
	for _, note := range notes {
		if entry, made := strings.CutPrefix(note.Name(), madePrefix); made && !isMisfit(notes, entry) && note.ModTime().After(since) {
			since = note.ModTime()
		}
	}
	fruitless := 0
	for _, note := range notes {
		switch {
		case !strings.HasPrefix(note.Name(), triedPrefix):
		case now.Sub(note.ModTime()) < 24*time.Hour:
			return false
		case note.ModTime().After(since):
			fruitless++
		}
	}
	return fruitless < maxTries
}

// Claim reports whether the caller has won the day's try. It works after the Area is sealed.
func (s Shelf) Claim(ctx context.Context) (bool, error) {
	if err := s.create(ctx); err != nil {
		return false, err
	}
	err := s.area.mkdirAlone(ctx, s.dir.join(TryName(s.area.now())))
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

func (s Shelf) create(ctx context.Context) error {
	if err := s.area.trustCache(ctx); err != nil {
		return err
	}
	return filesystem.EnsureDir(ctx, s.dir.system, s.dir.path())
}

// Publish makes a zip of files the shelf's product. The label is for those who have no copy of that.
func (s Shelf) Publish(ctx context.Context, files []ZipEntry, label []byte) error {
	product, err := s.area.Cache(ctx, Zip(s.productName(), files))
	if err != nil {
		return err
	}
	if err := s.create(ctx); err != nil {
		return err
	}
	// The same bytes may have been made before, and others since.
	entry := path.Base(path.Dir(product.URL.Path))
	note := s.dir.join(madePrefix + entry)
	for _, old := range []place{note, s.dir.join(misfitPrefix + entry)} {
		if err := old.system.RemoveAll(ctx, old.path()); err != nil {
			return err
		}
	}
	_, err = s.area.upload(ctx, note, func(_ context.Context, w io.Writer) error {
		_, err := w.Write(label)
		return err
	})
	return err
}

// Label returns what a product was published with.
func Label(ctx context.Context, systems *filesystem.Set, product yarn.LocalResource) ([]byte, error) {
	system, note, err := systems.Resolve(ctx, noteOn(product, madePrefix))
	if err != nil {
		return nil, err
	}
	return filesystem.ReadBytes(ctx, system, note.Path, maxLabel)
}

// NoteMisfit calls for a new product. This one is still handed out, since it may fit elsewhere.
func NoteMisfit(ctx context.Context, systems *filesystem.Set, product yarn.LocalResource) error {
	system, note, err := systems.Resolve(ctx, noteOn(product, misfitPrefix))
	if err != nil {
		return err
	}
	return filesystem.EnsureDir(ctx, system, note.Path)
}

func noteOn(product yarn.LocalResource, prefix string) url.URL {
	note, entry := product.URL, path.Dir(product.URL.Path)
	shelf := strings.TrimSuffix(strings.TrimPrefix(path.Base(note.Path), "product-"), ".zip")
	note.Path = path.Join(path.Dir(entry), shelf, prefix+path.Base(entry))
	return note
}
