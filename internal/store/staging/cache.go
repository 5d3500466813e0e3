package staging

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/bobbin/bobbin/yarn"
)

const (
	// formatVersion is the folder below CacheDir. A change to the layout or to entryName needs a new one.
	formatVersion  = "v1"
	incomingPrefix = "incoming-"
)

// A digest is the hash and length of some content.
type digest struct {
	sum  [sha256.Size]byte
	size int64
}

// entryName covers the file's name as well as its content, because a folder
// that is visible may not gain a second file.
func (d digest) entryName(name string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x  %s\n", d.sum, name))
	return hex.EncodeToString(sum[:])
}

type byteCounter int64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// writeHashed writes c to w, and returns the digest of exactly those bytes.
func (c content) writeHashed(ctx context.Context, w io.Writer) (digest, error) {
	hash := sha256.New()
	var size byteCounter
	err := c.write(ctx, io.MultiWriter(w, hash, &size))
	return digest{[sha256.Size]byte(hash.Sum(nil)), int64(size)}, err
}

func (a *Area) throughCache(ctx context.Context, c content) (yarn.LocalResource, error) {
	closed := a.trustCache(ctx)
	if closed != nil {
		closed = fmt.Errorf("open the cache: %w", closed)
		if len(a.sharedEntries(ctx)) == 0 {
			return yarn.LocalResource{}, closed
		}
	}
	use := func(d digest) (yarn.LocalResource, error) {
		found, ok := a.findShared(ctx, d.entryName(c.name), c.name)
		switch {
		case ok && found.Size == d.size:
			a.rememberContent(found, c.name, d)
			return found, nil
		case closed != nil:
			return yarn.LocalResource{}, closed
		}
		return a.useEntry(ctx, c, d)
	}
	hashes := memo(a.options.HashMemo)
	if d, ok := hashes.recall(c.state); ok {
		result, err := use(d)
		if _, changed := errors.AsType[*changedError](err); !changed {
			return result, err
		}
		hashes.forget(c.state) // it may be the memo that is wrong
	}
	lasting := hashes.prepare(c.state, a.now())
	d, err := c.writeHashed(ctx, io.Discard)
	if err != nil {
		return yarn.LocalResource{}, err
	}
	if lasting {
		a.pruning.Do(func() { hashes.prune(a.now()) })
		hashes.remember(c.state, d)
	}
	return use(d)
}

// useEntry finds or makes the entry for c. A damaged one is followed by another generation.
func (a *Area) useEntry(ctx context.Context, c content, d digest) (found yarn.LocalResource, err error) {
	if err := a.checkArchive(ctx, c, d.entryName(c.name)); err != nil {
		return found, err
	}
	for _, entry := range generations(d.entryName(c.name), maxGenerations) {
		found, err = a.findEntry(ctx, path.Join(entry, c.name), func(file location) (fs.FileInfo, error) {
			if err := a.admit(ctx, d.size); err != nil {
				return nil, err
			}
			return a.underLease(ctx, file, d.size, func() (fs.FileInfo, error) { return a.publish(ctx, c, d, file) })
		})
		if err == nil && found.Size != d.size {
			err = markDamaged(ctx, a.cache.join(entry, c.name))
		}
		if !errors.Is(err, errDamaged) {
			break
		}
	}
	if err == nil {
		a.rememberContent(found, c.name, d)
	}
	return found, err
}

// findEntry checks the file of that path below the cache, and notes it for Seal. publish, if set, makes one that is missing.
// A damaged entry is an error that matches fs.ErrNotExist too.
func (a *Area) findEntry(ctx context.Context, name string, publish func(location) (fs.FileInfo, error)) (yarn.LocalResource, error) {
	file := a.cache.join(name)
	// This comes first, so that a damaged entry goes unused, and expires.
	if err := requireUnmarked(ctx, file); err != nil {
		return yarn.LocalResource{}, err
	}
	if err := a.markUsed(ctx, file.parent()); err != nil {
		return yarn.LocalResource{}, err
	}
	info, err := file.stat(ctx)
	switch {
	case errors.Is(err, fs.ErrNotExist) && publish != nil:
		info, err = publish(file)
	case err == nil && file.system.Owns(info):
		if err = a.requireIntact(ctx, file, info); errors.Is(err, errDamaged) {
			err = markDamaged(ctx, file)
		}
	}
	switch {
	case err != nil:
		return yarn.LocalResource{}, err
	case !file.system.Owns(info):
		return yarn.LocalResource{}, fmt.Errorf("the cache entry %s belongs to another user and cannot be trusted; remove it", file.parent())
	}
	result := resource(file.url, info, yarn.VisibilityPrivate)
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, seen := a.used[name]; !seen { // Seal must check the oldest answer that a caller holds
		a.used[name] = result
	}
	return result, nil
}

// markUsed keeps collectors from an entry until Seal records it. The time of
// last use is that of the entry's folder, because its file's may never change.
func (a *Area) markUsed(ctx context.Context, entry location) error {
	if err := entry.system.SetTime(ctx, entry.path(), time.Now()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return stopCollectors(ctx, a.cache)
}

// publish writes the entry in a folder of its own and then renames the folder,
// which cannot replace another submitter's. It describes whichever copy won.
func (a *Area) publish(ctx context.Context, c content, d digest, file location) (fs.FileInfo, error) {
	incoming := a.cache.join(incomingPrefix + rand.Text())
	a.rollback.add(incoming, true)
	moved := false
	defer func() {
		if moved || incoming.system.RemoveAll(ctx, incoming.path()) == nil {
			a.rollback.drop(incoming)
		}
	}()
	if err := a.rollback.ensureAll(ctx, incoming, a.modeOf); err != nil {
		return nil, err
	}
	a.announce(c.name, d.size)
	_, err := a.uploadSized(ctx, incoming.join(c.name), d.size, func(ctx context.Context, w io.Writer) error {
		written, err := c.writeHashed(ctx, a.withProgress(w, c.name, d.size))
		if err == nil && written != d {
			return &changedError{c.name}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// The rename fails if another submitter won, or if it was repeated after a lost reply.
	renameErr := incoming.system.RenameDir(ctx, incoming.path(), file.parent().path())
	moved = renameErr == nil
	info, err := file.stat(ctx)
	switch {
	case !errors.Is(err, fs.ErrNotExist) || moved:
		return info, err
	case errors.Is(renameErr, fs.ErrExist):
		return nil, markDamaged(ctx, file)
	}
	return nil, renameErr
}
