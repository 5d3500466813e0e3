package staging

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/bobbin/bobbin/internal/hadoop/rpc"
	"github.com/bobbin/bobbin/internal/store/filesystem"
)

// A damaged entry is marked and left as it is, since running jobs may have sound copies of it.
// Its content is uploaded again under another name, which also makes every node fetch it anew.
const (
	// damageMark is a folder beside the entry's file. No staged file can have its name.
	damageMark = "$damaged"
	// maxGenerations ends the uploads for a job that changes its unpacked archive on every run.
	maxGenerations = 3
	// maxSharedGenerations is how often an administrator can publish one file into one folder.
	maxSharedGenerations = 20

	// An entry of largeEntry bytes is trusted for up to readLife after it was read.
	// That is the risk which a job of that length runs with files that it has just uploaded.
	largeEntry = 32 << 20
	readLife   = 10 * time.Minute
)

var errDamaged = fmt.Errorf("it is damaged (%w)", fs.ErrNotExist)

func damaged(file location) error {
	return fmt.Errorf("the cache entry %s: %w", file.parent(), errDamaged)
}

// generations returns the entries that may hold the same file as the first, oldest first.
func generations(first string, count int) []string {
	entries := []string{first}
	for len(entries) < count {
		entries = append(entries, fmt.Sprintf("%x", sha256.Sum256([]byte(entries[len(entries)-1]))))
	}
	return entries
}

func requireUnmarked(ctx context.Context, file location) error {
	_, err := file.parent().join(damageMark).stat(ctx)
	switch {
	case err == nil:
		return damaged(file)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}

// markDamaged returns the entry's error. If it cannot leave the mark, the next submit finds the damage again.
func markDamaged(ctx context.Context, file location) error {
	_ = file.parent().join(damageMark).ensureDir(ctx)
	return damaged(file)
}

// requireIntact reads an entry that nodes have only one place to get from. Where each
// block has a spare, they turn to that by themselves, and HDFS replaces the bad one.
func (a *Area) requireIntact(ctx context.Context, file location, info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return damaged(file)
	}
	if replicas, err := filesystem.LeastReplicas(ctx, file.system, file.path()); err != nil || replicas > 1 {
		return err
	}
	hashes, state := memo(a.options.HashMemo), readState(file, info, a.now())
	if _, read := hashes.recall(state); read {
		return nil
	}
	d, err := readEntry(ctx, file)
	if err == nil && hashes.prepare(state, a.now()) {
		hashes.remember(state, d)
	}
	return err
}

// readEntry checks an entry's file against the entry's name.
func readEntry(ctx context.Context, file location) (digest, error) {
	d, err := content{write: file.copyTo}.writeHashed(ctx, io.Discard)
	switch {
	case ctx.Err() != nil:
		return d, ctx.Err()
	case errors.Is(err, rpc.ErrUnreachable) || errors.As(err, new(*net.OpError)): // which says nothing of the entry
		return d, err
	case err != nil || !slices.Contains(generations(d.entryName(path.Base(file.path())), maxSharedGenerations), path.Base(file.parent().path())):
		return d, damaged(file)
	}
	return d, nil
}

// readState stands for a large entry within one span of readLife. It is nil for a small one.
func readState(file location, info fs.FileInfo, now time.Time) *fileState {
	if info.Size() < largeEntry {
		return nil
	}
	return &fileState{
		slot:    fmt.Sprintf("%x", sha256.Sum256([]byte(file.String()))),
		version: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, info.ModTime().UnixMilli(), now.Truncate(readLife).Unix()))),
	}
}

// entryPath matches the end of the path of an entry's folder, in a user's cache or in the shared one.
const entryPath = `/(?:\.bobbin/cache/` + formatVersion + `|` + sharedFolder + `)/[0-9a-f]{64}/`

var entryFilePattern = regexp.MustCompile(entryPath + `[^/]+$`)

// InCache reports whether a staged file is an entry of either cache.
func InCache(staged url.URL) bool { return entryFilePattern.MatchString(staged.Path) }

// MarkDamaged keeps a user's later jobs from using an entry's file. It is for those who have met a bad copy.
// The user's cacheDir is needed only for a shared entry, which is passed over until it is published anew.
func MarkDamaged(ctx context.Context, systems *filesystem.Set, cacheDir, staged url.URL) {
	if !IsShared(staged) {
		if system, at, err := systems.Resolve(ctx, staged); err == nil && InCache(at) {
			_ = markDamaged(ctx, location{system, at})
		}
	} else if system, at, err := systems.Resolve(ctx, cacheDir); err == nil && cacheDir.Path != "" {
		mark := sharedMark(location{system, at}.join(formatVersion), path.Base(path.Dir(staged.Path)))
		if system.RemoveAll(ctx, mark.path()) == nil { // the NameNode is to give it a new time
			_ = mark.ensureDir(ctx)
		}
	}
}

// unreadablePattern matches the words in which Hadoop's client gives up on a block of an entry.
var unreadablePattern = regexp.MustCompile(`(?:Checksum error: |Could not obtain block: \S+ file=)[^\n]*?(` + entryPath + `)`)

// MarkUnreadable marks the entries that a node could not fetch, going by an application's diagnostics.
func MarkUnreadable(ctx context.Context, systems *filesystem.Set, cacheDir url.URL, diagnostics string) {
	for _, m := range unreadablePattern.FindAllStringSubmatch(diagnostics, -1) {
		file := url.URL{Path: m[1] + "file"}
		if !IsShared(file) {
			file = *cacheDir.JoinPath(formatVersion, path.Base(m[1]), "file")
		}
		MarkDamaged(ctx, systems, cacheDir, file)
	}
}
