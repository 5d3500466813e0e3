package staging

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	recordName = "__bobbin_cache__.json"
	// checksPerSession keeps a few entries on one connection, since another costs round trips too.
	checksPerSession  = 16
	maxParallelChecks = 8
)

// A record tells a collector which entries an application needs.
type record struct {
	// Cache is the URL of the folder that holds the entries.
	Cache   string   `json:"cache"`
	Entries []string `json:"entries"`
}

// Seal ends staging: it records the cache entries in use, if there are any,
// and then checks that they are still there. In that order, a collector that
// moves an entry aside and then reads the records either sees this one, or has
// moved the entry before the check.
func (a *Area) Seal(ctx context.Context) error {
	a.gate.Lock()
	defer a.gate.Unlock()
	if err := a.requireOpen(); err != nil {
		return err
	}
	a.sealed = true
	names := slices.Sorted(maps.Keys(a.used))
	if len(names) == 0 {
		return nil
	}
	r := record{Cache: a.cache.url.String()}
	for _, name := range names {
		r.Entries = append(r.Entries, path.Dir(name))
	}
	_, err := a.upload(ctx, a.dir.join(recordName), func(_ context.Context, w io.Writer) error {
		return json.NewEncoder(w).Encode(r)
	})
	if err != nil {
		return err
	}

	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(maxParallelChecks)
	for batch := range slices.Chunk(names, checksPerSession) {
		checks.Go(func() error {
			for _, name := range batch {
				if err := a.checkEntry(ctx, name); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return checks.Wait()
}

func (a *Area) checkEntry(ctx context.Context, name string) error {
	file := a.cache.join(name)
	info, err := file.stat(ctx)
	// An entry that was removed and made again has a new time, which NodeManagers would refuse.
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.ModTime().UnixMilli() != a.used[name].Modified.UnixMilli() {
		return fmt.Errorf("%s was removed from the cache during this submit; submit again", file)
	}
	return err
}
