package staging

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/bobbin/bobbin/yarn"
)

// SharedCache is an administrator's cache of entries that all users may read. The zero value is none.
type SharedCache struct {
	Dir url.URL
	// Owner is the only user who may be able to write to it.
	Owner string
}

const (
	// sharedFolder is below Dir, and is laid out like a user's cache. A container knows a shared entry by this name.
	sharedFolder = "bobbin-shared-" + formatVersion
	// sharedWait keeps a job from waiting for a NameNode that only the shared cache needs.
	sharedWait = 15 * time.Second
)

// sharedView is the shared cache as a submit has found it.
type sharedView struct {
	listing, warning sync.Once
	dir              location
	// entries is empty if there is no shared cache to trust.
	entries map[string]fs.FileInfo
}

func (a *Area) sharedEntries(ctx context.Context) map[string]fs.FileInfo {
	a.shared.listing.Do(func() {
		// Local staging is that of a mock, which must not touch the site.
		if a.options.Shared.Dir == (url.URL{}) || a.dir.url.Scheme == "file" {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, sharedWait)
		defer cancel()
		if err := a.listShared(ctx); errors.Is(err, fs.ErrNotExist) {
			a.warnOfShared(fmt.Errorf("nothing is published in %s; have %s run `bobbin publish`", a.shared.dir.parent(), a.options.Shared.Owner))
		} else if err != nil {
			a.warnOfShared(err)
		}
	})
	return a.shared.entries
}

func (a *Area) warnOfShared(err error) {
	if a.options.OnSharedFailure != nil {
		a.shared.warning.Do(func() { a.options.OnSharedFailure(err) })
	}
}

// listShared checks each folder from the root down, and then fills the view. It stops at one that is missing.
func (a *Area) listShared(ctx context.Context) (err error) {
	shared, dir := a.options.Shared, &a.shared.dir
	if shared.Owner == "" {
		return errors.New("spark.bobbin.sharedCache.owner is not set; name the user who publishes")
	}
	if !path.IsAbs(shared.Dir.Path) {
		return fmt.Errorf("spark.bobbin.sharedCache is %q; give a path that starts with /", &shared.Dir)
	}
	if dir.system, dir.url, err = a.systems.Resolve(ctx, shared.Dir); err != nil {
		return err
	}
	if dir.url.Scheme == "file" || dir.system != a.dir.system && !a.systems.MountedBeside(ctx, shared.Dir, a.dir.system) {
		return fmt.Errorf("%s is not on the HDFS where jobs are staged; set spark.bobbin.sharedCache to a folder there", dir)
	}
	*dir = dir.join(sharedFolder)
	downward := []location{*dir}
	for downward[0].path() != "/" {
		downward = append([]location{downward[0].parent()}, downward...)
	}
	superuser := ""
	for i, folder := range downward {
		info, err := folder.stat(ctx)
		if err != nil {
			return err
		}
		if i == 0 {
			superuser = ownerOf(info)
		}
		if i < len(downward)-2 {
			err = shared.checkAbove(folder, info, superuser)
		} else {
			err = shared.check(folder, info)
		}
		if err != nil {
			return err
		}
	}
	infos, err := dir.system.ReadDir(ctx, dir.path())
	a.shared.entries = map[string]fs.FileInfo{}
	for _, info := range infos {
		a.shared.entries[info.Name()] = info
	}
	return err
}

// check passes a part of the cache that the owner alone can change, and that a NodeManager takes for public.
// On HDFS the group's bits also bound what an ACL grants.
func (s SharedCache) check(at location, info fs.FileInfo) error {
	public := fs.FileMode(0o644)
	if info.IsDir() {
		public = parentMode
	}
	switch mode := info.Mode().Perm(); {
	case ownerOf(info) != s.Owner:
		return fmt.Errorf("%s belongs to %s, and spark.bobbin.sharedCache.owner is %s; change one of them", at, ownerOf(info), s.Owner)
	case mode&0o022 != 0:
		return fmt.Errorf("others than %s may write to %s (mode %o); remove it, or check what it holds and chmod it to %o", s.Owner, at, mode, public)
	case mode&public != public:
		return fmt.Errorf("not everyone may read %s (mode %o); chmod it to %o", at, mode, public)
	}
	return nil
}

// checkAbove passes a folder in which no other user can put something in the cache's place.
func (s SharedCache) checkAbove(at location, info fs.FileInfo, superuser string) error {
	switch mode := info.Mode(); {
	case ownerOf(info) != s.Owner && ownerOf(info) != superuser:
		return fmt.Errorf("%s belongs to %s, who could replace the cache; publish below folders of %s or %s", at, ownerOf(info), s.Owner, superuser)
	case mode&0o022 != 0 && mode&fs.ModeSticky == 0:
		return fmt.Errorf("others may write to %s (mode %o), and could replace the cache; set its sticky bit, or publish elsewhere", at, mode.Perm())
	case mode&0o111 != 0o111:
		return fmt.Errorf("not everyone may enter %s (mode %o); chmod it, or publish elsewhere", at, mode.Perm())
	}
	return nil
}

// newestShared returns the last generation of an entry that is published, or nil, and the name of the one after it, if there can be one.
func (a *Area) newestShared(ctx context.Context, first string) (folder fs.FileInfo, next string) {
	for _, entry := range slices.Backward(generations(first, maxSharedGenerations)) {
		if folder = a.sharedEntries(ctx)[entry]; folder != nil {
			break
		}
		next = entry
	}
	return folder, next
}

// findShared is findEntry in the shared cache. An entry that this user has met damaged counts as missing.
func (a *Area) findShared(ctx context.Context, first, name string) (found yarn.LocalResource, ok bool) {
	folder, _ := a.newestShared(ctx, first)
	if folder == nil {
		return found, false
	}
	entry := folder.Name()
	file := a.shared.dir.join(entry, name)
	info, err := file.stat(ctx)
	if err == nil {
		err = cmp.Or(a.options.Shared.check(file.parent(), folder), a.options.Shared.check(file, info))
	}
	if err != nil {
		a.warnOfShared(err)
		return found, false
	}
	if mark, err := sharedMark(a.cache, entry).stat(ctx); err == nil && mark.ModTime().After(info.ModTime()) {
		if a.previewing { // a job has no use for a warning that it would get for weeks
			a.warnOfShared(fmt.Errorf("a job of yours could not use a node's copy of %s; have %s run `bobbin publish --again`", file, a.options.Shared.Owner))
		}
		return found, false
	}
	if !a.previewing {
		if err := a.requireIntact(ctx, file, info); err != nil {
			a.warnOfShared(fmt.Errorf("%w; have %s run `bobbin publish`", err, a.options.Shared.Owner))
			return found, false
		}
	}
	return resource(file.url, info, yarn.VisibilityPublic), true
}

// sharedMark is an empty folder in a user's cache, which expires like an entry. Users cannot mark a shared entry itself.
func sharedMark(cache location, entry string) location {
	return cache.join(fmt.Sprintf("%x", sha256.Sum256([]byte("shared "+entry))))
}

// IsShared reports whether a staged file is an entry of the shared cache.
func IsShared(staged url.URL) bool { return path.Base(path.Dir(path.Dir(staged.Path))) == sharedFolder }

// findShared returns the shared cache's entry for the index, or nil.
func (x DerivedIndex) findShared(ctx context.Context) *yarn.LocalResource {
	a, name := x.area, path.Base(x.dir.path())
	folder, listed := a.sharedEntries(ctx)[name]
	if dir := a.shared.dir.join(name); listed && a.options.Shared.check(dir, folder) == nil {
		markers, _ := list(ctx, dir) // the job can do without
		entry, made := newest(markers, madePrefix)
		if found, ok := a.findShared(ctx, entry, x.fileName()); ok && !found.Modified.After(made) {
			return &found
		}
	}
	return nil
}
