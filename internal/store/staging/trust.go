package staging

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"

	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/yarn"
)

// guard checks that no other user can replace what these folders hold, if the Area
// is Guarded. A node would fetch and run whatever it finds in the job's place.
func (a *Area) guard(ctx context.Context, dirs ...location) error {
	if !a.options.Guarded {
		return nil
	}
	top := dirs[0]
	top.url.Path = "/"
	topInfo, err := top.stat(ctx)
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		info, err := dir.stat(ctx)
		switch {
		case err != nil:
			return err
		case !dir.system.Owns(info) && (ownerOf(info) == "" || ownerOf(info) != ownerOf(topInfo)): // the superuser can do it anyway
			return fmt.Errorf("%s belongs to another user, who could replace the job's files; have it removed, or stage elsewhere", dir)
		case info.Mode()&0o002 != 0 && info.Mode()&fs.ModeSticky == 0:
			return fmt.Errorf("%s is writable by all users, who could replace the job's files; chmod it to 755", dir)
		}
	}
	return nil
}

// ownerOf returns "" for a file system that does not name its users.
func ownerOf(info fs.FileInfo) string {
	if owned, ok := info.(interface{ Owner() string }); ok {
		return owned.Owner()
	}
	return ""
}

// requireOwn checks that dir is the user's, and has none of the forbidden permissions.
func requireOwn(ctx context.Context, dir location, forbidden fs.FileMode) error {
	info, err := dir.stat(ctx)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is a file; move it away, or choose another folder", dir)
	case !dir.system.Owns(info):
		return fmt.Errorf("%s belongs to another user and cannot be trusted; choose a folder of your own", dir)
	case info.Mode()&forbidden != 0:
		return fmt.Errorf("%s is open to other users (mode %o); remove it, or check what it holds and chmod it to 700", dir, info.Mode().Perm())
	}
	return nil
}

// trustCache makes the cache if need be, and checks that no other user can read or replace its entries.
func (a *Area) trustCache(ctx context.Context) error {
	if a.options.Bypass {
		return errCacheFull
	}
	a.trustMu.Lock()
	defer a.trustMu.Unlock()
	for try := 1; !a.trusted; try++ {
		err := requireOwnCache(ctx, a.cache)
		if err == nil {
			err = a.guard(ctx, a.cache.parent().parent())
		}
		if a.trusted = err == nil; a.trusted {
			break
		}
		if !errors.Is(err, fs.ErrNotExist) || try == maxMkdirTries {
			return err
		}
		if err := a.rollback.ensureAll(ctx, a.cache, a.modeOf); err != nil {
			return err
		}
	}
	return nil
}

// requireOwnCache looks at the parent first, so that nothing is made in another user's folder.
func requireOwnCache(ctx context.Context, cache location) error {
	if err := requireOwn(ctx, cache.parent(), 0o022); err != nil {
		return err
	}
	return requireOwn(ctx, cache, 0o077)
}

// CheckCache returns the error for which a submit would go without the cache. It changes nothing.
func CheckCache(ctx context.Context, systems *filesystem.Set, cacheDir url.URL) (exists bool, err error) {
	var cache location
	if cache.system, cache.url, err = systems.Resolve(ctx, cacheDir); err != nil {
		return false, err
	}
	if err = requireOwnCache(ctx, cache.join(formatVersion)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return true, err
}

// inPlace makes a file public by the NodeManager's own rule: others can read
// it, and can enter every folder above it. A folder is never public, as that
// would depend on all that it holds.
func (a *Area) inPlace(ctx context.Context, file *remoteFile) (yarn.LocalResource, error) {
	if !file.info.IsDir() && file.info.Mode()&0o004 != 0 {
		public, err := a.othersCanEnter(ctx, location{file.system, file.url}.parent())
		if err != nil {
			return yarn.LocalResource{}, err
		} else if public {
			return resource(file.url, file.info, yarn.VisibilityPublic), nil
		}
	}
	return resource(file.url, file.info, yarn.VisibilityPrivate), nil
}

func (a *Area) othersCanEnter(ctx context.Context, dir location) (bool, error) {
	a.mu.Lock()
	open, known := a.enterable[dir]
	a.mu.Unlock()
	if known {
		return open, nil
	}
	info, err := dir.stat(ctx)
	if err != nil {
		return false, err
	}
	if open = info.Mode()&0o001 != 0; open && dir.path() != "/" {
		if open, err = a.othersCanEnter(ctx, dir.parent()); err != nil {
			return false, err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.enterable[dir] = open
	return open, nil
}
