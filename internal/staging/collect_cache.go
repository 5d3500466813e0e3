package staging

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/filesystem"
)

// A collector takes an entry only by renaming it into a bin of its own, and the two sides keep these orders:
//
//	collector  make a bin, read the entries' times and the records, rename
//	submit     mark an entry or write the record, remove all bins, look at the entry
//
// So either the collector sees the submit, or its bin is gone and it can rename
// nothing more. An entry that a submit has found is never away, even for a
// moment, and a collector that dies leaves nothing to put back.
const (
	trashName = "trash"
	// maxRounds is how often a collector starts again after a submit has removed its bin.
	maxRounds = 20
)

var entryPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// stopCollectors makes collectors that are at work look again before they take anything more.
func stopCollectors(ctx context.Context, cache place) error {
	for try := 1; ; try++ {
		// Local folders are not removed in one step, so a collector can refill this one.
		err := cache.system.RemoveAll(ctx, cache.join(trashName).path())
		if !errors.Is(err, fs.ErrExist) || try == maxMkdirTries {
			return err
		}
	}
}

// A candidate is a folder of the cache that is old enough to go.
type candidate struct {
	info   fs.FileInfo
	reason string
	kept   bool
}

func (c *collector) collectCache(ctx context.Context) error {
	if err := requireOwnCache(ctx, c.cache); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := c.collectBins(ctx); err != nil {
		return err
	}
	// This look needs no bin, so a run with nothing to remove writes nothing.
	candidates, err := c.candidates(ctx)
	if err != nil {
		return err
	}
	anyToRemove := false
	for _, candidate := range candidates {
		anyToRemove = anyToRemove || !candidate.kept
		if candidate.kept || c.DryRun {
			item, err := c.describe(ctx, candidate)
			if err != nil {
				return err
			}
			c.items = append(c.items, item)
		}
	}
	if c.DryRun || !anyToRemove {
		return nil
	}
	for range maxRounds {
		if done, err := c.round(ctx); done || err != nil {
			return err
		}
	}
	return fmt.Errorf("submits interrupted the collection of %s %d times; run it again to remove the rest", c.cache, maxRounds)
}

// collectBins removes what killed collectors have left.
func (c *collector) collectBins(ctx context.Context) error {
	trash := c.cache.join(trashName)
	bins, err := trash.system.ReadDir(ctx, trash.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, info := range bins {
		bin := trash.join(info.Name())
		used, err := measure(ctx, bin, info, 0)
		if err != nil {
			return err
		}
		if c.now.Sub(info.ModTime()) >= submitTime {
			c.remove(ctx, Item{Location: bin.String(), Size: used.size, Reason: "left by a collection that stopped"}, bin, bin.system.RemoveAll)
		}
	}
	if !c.DryRun {
		_ = trash.system.Remove(ctx, trash.path()) // if it is empty
	}
	return nil
}

func (c *collector) candidates(ctx context.Context) ([]candidate, error) {
	infos, err := list(ctx, c.cache)
	if err != nil {
		return nil, err
	}
	n, err := c.presentNeeds(ctx)
	if err != nil {
		return nil, err
	}
	return choose(infos, n, c.UnusedFor, c.now), nil
}

// choose picks among the folders of the cache. It passes over what it does not know.
func choose(infos []fs.FileInfo, n needs, unusedFor time.Duration, now time.Time) []candidate {
	recorded := map[string]bool{}
	for _, name := range n.entries {
		recorded[name] = true
	}
	var chosen []candidate
	for _, info := range infos {
		name, age := info.Name(), now.Sub(info.ModTime())
		switch {
		case !info.IsDir():
		case strings.HasPrefix(name, incomingPrefix) && age >= submitTime:
			chosen = append(chosen, candidate{info: info, reason: "an upload that was begun " + describeAge(age) + " ago"})
		case !entryPattern.MatchString(name) || recorded[name] || age < unusedFor:
		case n.all:
			chosen = append(chosen, candidate{info, "an application with a damaged record may need it", true})
		case n.recent && age < submitTime:
			chosen = append(chosen, candidate{info, "a submit that may be under way could need it", true})
		default:
			chosen = append(chosen, candidate{info: info, reason: "unused for " + describeAge(age)})
		}
	}
	return chosen
}

// describe adds the name of the candidate's file, since a hash tells the user nothing.
func (c *collector) describe(ctx context.Context, candidate candidate) (Item, error) {
	dir := c.cache.join(candidate.info.Name())
	item := Item{Location: dir.String(), Reason: candidate.reason, Kept: candidate.kept}
	files, err := list(ctx, dir)
	for _, file := range files {
		item.Size += file.Size()
	}
	if len(files) == 1 {
		item.Location = dir.join(files[0].Name()).String()
	}
	return item, err
}

// round removes candidates through a new bin. It is not done if a submit removes the bin first.
func (c *collector) round(ctx context.Context) (done bool, err error) {
	system, trash := c.cache.system, c.cache.join(trashName)
	bin := trash.join(rand.Text())
	defer func() {
		// What stays is removed by the next submit.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), discardTimeout)
		defer cancel()
		if system.RemoveAll(ctx, bin.path()) == nil {
			_ = system.Remove(ctx, trash.path())
		}
	}()
	for _, dir := range []place{trash, bin} {
		if err := filesystem.EnsureDir(ctx, system, dir.path()); errors.Is(err, fs.ErrNotExist) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	candidates, err := c.candidates(ctx)
	if err != nil {
		return false, err
	}
	for _, candidate := range candidates {
		if candidate.kept {
			continue
		}
		if binned, err := c.take(ctx, candidate, bin); err != nil {
			return false, err
		} else if binned {
			continue
		}
		// Either another collector was first, or the bin is gone.
		if _, err := bin.stat(ctx); errors.Is(err, fs.ErrNotExist) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

func (c *collector) take(ctx context.Context, candidate candidate, bin place) (binned bool, err error) {
	item, err := c.describe(ctx, candidate)
	if err != nil {
		return false, err
	}
	from, to := c.cache.join(candidate.info.Name()), bin.join(candidate.info.Name())
	if err := from.system.RenameDir(ctx, from.path(), to.path()); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	c.remove(ctx, item, to, to.system.RemoveAll)
	return true, nil
}
