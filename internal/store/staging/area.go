// Package staging puts an application's files where NodeManagers can fetch
// them: in the application's own folder, or, if they are code, in the user's cache, where
// they are named by content and shared between applications.
package staging

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"sync"
	"time"

	"github.com/bobbin/bobbin/internal/hadoop/outage"
	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/yarn"
)

// OwnPrefix starts the names by which a collector tells Bobbin's folders from Spark's.
const OwnPrefix = "__bobbin_"

// Options are for Open.
type Options struct {
	// Dir is the application's folder. It must be missing or empty.
	Dir url.URL
	// CacheDir is the user's cache. It is not touched until Cache needs it. Without one, Cache does what Ship does.
	CacheDir url.URL
	// Shared is tried before the user's cache. OnSharedFailure, if set, gets the first reason not to trust it or one of its entries.
	Shared          SharedCache
	OnSharedFailure func(error)
	// Bypass leaves out the user's cache: Cache ships what Shared lacks, and derived entries fail.
	Bypass bool
	// OnCacheFailure, if set, gets the first error for which Cache has turned to the application's folder. Lack of room is none.
	OnCacheFailure func(error)
	// Cluster names the YARN cluster that gets the application, as CollectOptions.Cluster does.
	// Without it, Collect never removes a folder whose application the ResourceManager has forgotten.
	Cluster string
	// Preserve keeps Collect from removing the application's folder.
	Preserve bool
	// Guarded refuses a Dir whose two nearest parents, or a CacheDir whose parent,
	// another user controls. It is for clusters that know who is who.
	Guarded bool
	// HashMemo is a local folder, made on demand, in which the hashes of local
	// files are remembered. If it is empty or unwritable, none are.
	HashMemo string
	// Replication is for uploaded files. Zero means the site's.
	Replication int
	// OnUpload, if set, is called as an upload starts, possibly from several
	// goroutines at once. The size of a Zip may be only that of its entries.
	OnUpload func(name string, size int64)
	// OnProgress, if set, is called in the same way with each megabyte or so of an upload by Ship or Cache, and last with sent equal to size.
	OnProgress func(name string, sent, size int64)
	// OnCount, if set, is called as StageAll begins and as each of its files is done, one call at a time.
	OnCount func(done, total int)
}

// Area is one application's folder and its view of the cache. It is safe for concurrent use.
type Area struct {
	systems          *filesystem.Set
	options          Options
	dir              location
	cache            location // CacheDir/v1, or zero
	shared           sharedView
	rollback         rollback
	now              func() time.Time
	leases           leasePolicy
	budget           budget
	failure, pruning sync.Once
	// previewing is for a dry run.
	previewing bool

	// Put and Cache hold gate for reading. Seal and Discard hold it for writing, and so wait for them.
	gate      sync.RWMutex
	sealed    bool
	life      context.Context
	interrupt context.CancelFunc

	trustMu sync.Mutex
	trusted bool

	mu        sync.Mutex
	used      map[string]yarn.LocalResource // by path below cache
	enterable map[location]bool             // whether everyone can enter a folder and all above it
	shipped   map[string]int                // how many files of a name, in lower case
	made      map[location]bool             // the folders for those
	contents  map[string]string             // for ContentOf, by staged path
}

// Open creates the application's folder, with mode 700. After an error nothing is left behind.
func Open(ctx context.Context, systems *filesystem.Set, options Options) (*Area, error) {
	if options.Dir.Path == "" {
		return nil, errors.New("the staging folder has no path")
	}
	a := newArea(systems, options)
	err := a.resolve(ctx)
	if err != nil {
		return nil, err
	}
	if err = a.claimDir(ctx); err == nil {
		err = a.guard(ctx, a.dir.parent(), a.dir.parent().parent())
	}
	if err != nil {
		_ = a.Discard(ctx)
		return nil, fmt.Errorf("create the staging folder: %w", err)
	}
	return a, nil
}

func (a *Area) resolve(ctx context.Context) (err error) {
	if a.dir.system, a.dir.url, err = a.systems.Resolve(ctx, a.options.Dir); err != nil || a.options.CacheDir == (url.URL{}) {
		return err
	}
	a.cache.system, a.cache.url, err = a.systems.Resolve(ctx, a.options.CacheDir)
	a.cache = a.cache.join(formatVersion)
	return err
}

func newArea(systems *filesystem.Set, options Options) *Area {
	a := &Area{
		systems:   systems,
		options:   options,
		rollback:  rollback{made: map[location]bool{}},
		now:       time.Now,
		leases:    defaultLeasePolicy,
		used:      map[string]yarn.LocalResource{},
		enterable: map[location]bool{},
		shipped:   map[string]int{},
		made:      map[location]bool{},
		contents:  map[string]string{},
	}
	a.life, a.interrupt = context.WithCancel(context.Background())
	return a
}

// claimDir accepts a folder that exists only if it is as a new one would be,
// which it is after a repeated mkdir. Discard must never take anybody's files.
func (a *Area) claimDir(ctx context.Context) error {
	err := a.rollback.mkdir(ctx, a.dir, a.modeOf)
	if errors.Is(err, fs.ErrExist) {
		var entries []fs.FileInfo
		if entries, err = a.dir.system.ReadDir(ctx, a.dir.path()); len(entries) > 0 {
			return fmt.Errorf("%s already holds files; remove it if no application uses it", a.dir)
		} else if err == nil {
			err = requireOwn(ctx, a.dir, 0o077)
		}
	}
	if err == nil {
		a.rollback.add(a.dir, true)
	}
	return err
}

func (a *Area) modeOf(dir location) fs.FileMode {
	if dir == a.dir || path.Base(a.cache.path()) != sharedFolder && (dir == a.cache || dir == a.cache.parent() || dir.parent() == a.cache) {
		return privateMode
	}
	return parentMode
}

// Discard stops uploads that are under way. It then removes the application's
// folder, unfinished cache entries, and the parents that this Area made if they
// are empty. Finished entries stay. It works even if ctx has ended, and may be repeated.
func (a *Area) Discard(ctx context.Context) error {
	a.interrupt()
	a.gate.Lock()
	defer a.gate.Unlock()
	ctx, cancel := outage.ForCleanUp(ctx)
	defer cancel()
	return a.rollback.undo(ctx)
}
