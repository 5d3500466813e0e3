package staging

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin/bobbin/yarn"

	"github.com/bobbin/bobbin/internal/store/filesystem"
)

// parallelUploads keeps a job of many small files from waiting on one call at a time. Each takes several, and a pipeline of DataNodes.
const parallelUploads = 32

const uploadBuffer = 256 << 10

// An Upload is one of a job's files.
type Upload struct {
	Source Source
	// Code may outlast the job, in the cache.
	Code bool
}

// StageAll is Cache or Ship for many files at once. The results are in the same order.
func (a *Area) StageAll(ctx context.Context, uploads []Upload) ([]yarn.LocalResource, error) {
	var (
		mu   sync.Mutex
		done int
	)
	count := func(more int) {
		mu.Lock()
		defer mu.Unlock()
		if done += more; a.options.OnCount != nil {
			a.options.OnCount(done, len(uploads))
		}
	}
	count(0)
	staged := make([]yarn.LocalResource, len(uploads))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelUploads)
	for i, upload := range uploads {
		store := a.Ship
		if upload.Code {
			store = a.Cache
		}
		group.Go(func() (err error) {
			if staged[i], err = store(ctx, upload.Source); err == nil {
				count(1)
			}
			return err
		})
	}
	return staged, group.Wait()
}

// Put writes source into the application's folder under its base name, which
// must be new there. A remote file that is already on the folder's file system,
// or in the same mount table, is used where it is. The caller sets Archive in the result.
func (a *Area) Put(ctx context.Context, source Source) (yarn.LocalResource, error) {
	return a.stage(ctx, source, a.put)
}

// Ship is like Put, for the user's files. Their names may repeat, and may be those that Put is given.
func (a *Area) Ship(ctx context.Context, source Source) (yarn.LocalResource, error) {
	return a.stage(ctx, source, a.ship)
}

// Cache is like Ship, but uploads only what the caches lack. It is for code, since the
// cache outlasts the job. If the cache is full or fails in any way, the file is shipped.
func (a *Area) Cache(ctx context.Context, source Source) (yarn.LocalResource, error) {
	if a.cache.system == nil {
		return a.Ship(ctx, source)
	}
	return a.stage(ctx, source, func(ctx context.Context, c content) (yarn.LocalResource, error) {
		staged, failure := a.throughCache(ctx, c)
		_, changed := errors.AsType[*changedError](failure)
		_, broken := errors.AsType[*badArchiveError](failure)
		if failure == nil || changed || broken || ctx.Err() != nil || a.dir.system == nil { // an index's Area has no folder
			return staged, failure
		}
		staged, err := a.ship(ctx, c)
		if err == nil && !errors.Is(failure, errCacheFull) && a.options.OnCacheFailure != nil {
			a.failure.Do(func() { a.options.OnCacheFailure(failure) })
		}
		return staged, err
	})
}

func (a *Area) stage(ctx context.Context, source Source, store func(context.Context, content) (yarn.LocalResource, error)) (yarn.LocalResource, error) {
	a.gate.RLock()
	defer a.gate.RUnlock()
	if err := a.requireOpen(); err != nil {
		return yarn.LocalResource{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.life, cancel)()

	c, err := source(ctx, a.systems)
	if err != nil {
		return yarn.LocalResource{}, err
	}
	if a.usableInPlace(ctx, c) {
		if err := a.checkArchive(ctx, c, fmt.Sprint(c.origin, c.size, c.remote.info.ModTime().UnixMilli())); err != nil {
			return yarn.LocalResource{}, err
		}
		return a.inPlace(ctx, c.remote)
	}
	return store(ctx, c)
}

// usableInPlace is false for a file that a link has renamed, since a NodeManager unpacks by the real name.
func (a *Area) usableInPlace(ctx context.Context, c content) bool {
	return c.remote != nil && c.name == path.Base(c.remote.url.Path) &&
		(c.remote.system == a.dir.system || a.systems.MountedBeside(ctx, c.remote.named, a.dir.system))
}

func (a *Area) requireOpen() error {
	if a.sealed || a.life.Err() != nil {
		return fmt.Errorf("the staging folder %s has been sealed or discarded", a.dir)
	}
	return nil
}

func (a *Area) put(ctx context.Context, c content) (yarn.LocalResource, error) {
	if a.previewing {
		return a.pretendPut(c), nil
	}
	target := a.dir.join(c.name)
	a.announce(c.name, c.size)
	info, err := a.uploadSized(ctx, target, c.size, c.write)
	if errors.Is(err, fs.ErrExist) {
		return yarn.LocalResource{}, fmt.Errorf("two staged files are named %s; rename one", c.name)
	} else if err != nil {
		return yarn.LocalResource{}, err
	}
	// Nodes need not keep what no other application can use.
	return resource(target.url, info, yarn.VisibilityApplication), nil
}

// ship keeps the file's base name, by which a NodeManager unpacks. The Nth file of a name goes into the Nth folder.
func (a *Area) ship(ctx context.Context, c content) (yarn.LocalResource, error) {
	if err := a.checkArchive(ctx, c, ""); err != nil {
		return yarn.LocalResource{}, err
	}
	a.mu.Lock()
	a.shipped[strings.ToLower(c.name)]++
	dir := a.dir.join(fmt.Sprintf("%sfiles_%d__", OwnPrefix, a.shipped[strings.ToLower(c.name)]))
	made := a.made[dir]
	a.mu.Unlock()
	if !made {
		if err := dir.ensureDir(ctx); err != nil {
			return yarn.LocalResource{}, err
		}
		a.mu.Lock()
		a.made[dir] = true
		a.mu.Unlock()
	}
	target := dir.join(c.name)
	a.announce(c.name, c.size)
	var d digest
	info, err := a.uploadSized(ctx, target, c.size, func(ctx context.Context, w io.Writer) (err error) {
		d, err = c.writeHashed(ctx, a.withProgress(w, c.name, c.size))
		return err
	})
	if err != nil {
		return yarn.LocalResource{}, err
	}
	staged := resource(target.url, info, yarn.VisibilityApplication)
	a.rememberContent(staged, c.name, d)
	return staged, nil
}

func (a *Area) withProgress(w io.Writer, name string, size int64) io.Writer {
	if a.options.OnProgress == nil {
		return w
	}
	return io.MultiWriter(w, &progress{size: size, report: func(sent int64) { a.options.OnProgress(name, sent, size) }})
}

func (a *Area) announce(name string, size int64) {
	if a.options.OnUpload != nil {
		a.options.OnUpload(name, size)
	}
}

// upload is for small files.
func (a *Area) upload(ctx context.Context, target location, write func(context.Context, io.Writer) error) (fs.FileInfo, error) {
	return a.uploadSized(ctx, target, 0, write)
}

func (a *Area) uploadSized(ctx context.Context, target location, size int64, write func(context.Context, io.Writer) error) (fs.FileInfo, error) {
	return filesystem.WriteSized(ctx, target.system, target.path(), size, a.options.Replication, func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, uploadBuffer)
		if err := write(ctx, buffered); err != nil {
			return err
		}
		return buffered.Flush()
	})
}

func resource(u url.URL, info fs.FileInfo, visibility yarn.Visibility) yarn.LocalResource {
	return yarn.LocalResource{URL: u, Size: info.Size(), Modified: time.UnixMilli(info.ModTime().UnixMilli()), Visibility: visibility}
}

// progress reports the count of bytes whenever it passes a megabyte, and when it reaches size. It reports nothing beyond.
type progress struct {
	sent, size int64
	report     func(sent int64)
}

func (p *progress) Write(data []byte) (int, error) {
	before := p.sent
	p.sent = min(p.sent+int64(len(data)), p.size)
	if p.sent>>20 != before>>20 || p.sent == p.size && before < p.size {
		p.report(p.sent)
	}
	return len(data), nil
}
