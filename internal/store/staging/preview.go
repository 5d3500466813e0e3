package staging

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/yarn"
)

// Action is what staging does with a file.
type Action string

// The actions, in the words of a dry run.
const (
	InPlace       Action = "use in place"
	FromCache     Action = "use from cache"
	FromShared    Action = "use from shared cache"
	UploadToCache Action = "upload to cache"
	UploadWithJob Action = "upload with job"
)

// Previewed is a file as StageAll would leave it.
type Previewed struct {
	yarn.LocalResource
	// Origin is what users call the source.
	Origin string
	Action Action
}

// OpenPreview returns an Area for a dry run, which writes nothing on the cluster. It is good only
// for Preview, for Put and for a DerivedIndex's Find, and needs no Seal or Discard.
func OpenPreview(ctx context.Context, systems *filesystem.Set, options Options) (*Area, error) {
	a := newArea(systems, options)
	a.previewing = true
	err := a.resolve(ctx)
	a.trusted = err == nil && requireOwnCache(ctx, a.cache) == nil
	return a, err
}

// Preview is StageAll for a dry run. It takes the cache to have room, and its entries to be as sound as when they were last read.
func (a *Area) Preview(ctx context.Context, uploads []Upload) ([]Previewed, error) {
	files := make([]Previewed, len(uploads))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelUploads)
	for i, upload := range uploads {
		group.Go(func() (err error) {
			files[i], err = a.preview(ctx, upload)
			return err
		})
	}
	return files, group.Wait()
}

func (a *Area) preview(ctx context.Context, upload Upload) (Previewed, error) {
	c, err := upload.Source(ctx, a.systems)
	if err != nil {
		return Previewed{}, err
	}
	file := Previewed{LocalResource: a.pretendPut(c), Origin: c.origin, Action: UploadWithJob}
	switch {
	case a.usableInPlace(ctx, c):
		file.LocalResource, file.Action = resource(c.remote.url, c.remote.info, yarn.VisibilityPrivate), InPlace
	case upload.Code:
		d, known := memo(a.options.HashMemo).recall(c.state)
		if !known {
			if d, err = c.writeHashed(ctx, io.Discard); err != nil {
				return file, err
			}
		}
		if found, ok := a.findShared(ctx, d.entryName(c.name), c.name); ok {
			return Previewed{found, c.origin, FromShared}, nil
		}
		file.URL, file.Size, file.Action = a.cache.join(d.entryName(c.name), c.name).url, d.size, UploadToCache
		for _, entry := range generations(d.entryName(c.name), maxGenerations) {
			found, err := a.peek(ctx, path.Join(entry, c.name))
			if err == nil {
				return Previewed{found, c.origin, FromCache}, nil
			} else if !errors.Is(err, errDamaged) {
				break
			}
		}
	}
	return file, a.checkArchive(ctx, c, "")
}

func (a *Area) pretendPut(c content) yarn.LocalResource {
	return yarn.LocalResource{URL: a.dir.join(c.name).url, Size: c.size, Visibility: yarn.VisibilityApplication}
}

// peek is findEntry for a dry run.
func (a *Area) peek(ctx context.Context, name string) (yarn.LocalResource, error) {
	if !a.trusted {
		return yarn.LocalResource{}, fs.ErrNotExist
	}
	file := a.cache.join(name)
	if err := requireUnmarked(ctx, file); err != nil {
		return yarn.LocalResource{}, err
	}
	info, err := file.stat(ctx)
	if err != nil {
		return yarn.LocalResource{}, err
	}
	return resource(file.url, info, yarn.VisibilityPrivate), nil
}

// peek returns the newest derived entry for a dry run, or nil.
func (x DerivedIndex) peek(ctx context.Context) *yarn.LocalResource {
	markers, _ := list(ctx, x.dir) // a job would go without the entry too
	entry, _ := newest(markers, madePrefix)
	if found, err := x.area.peek(ctx, path.Join(entry, x.fileName())); err == nil {
		return &found
	}
	return nil
}
