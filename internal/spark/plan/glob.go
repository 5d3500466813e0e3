package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/store/filesystem"
)

// expand turns names and globs into files that exist. what names their origin in messages.
func (f *finder) expand(what string, names []string, onFolder func(what string, at conf.Location) error) ([]conf.Location, error) {
	var found []conf.Location
	for _, name := range names {
		at := conf.ParseLocation(name)
		if at.OnEveryNode() {
			found = append(found, at)
			continue
		}
		err := f.mustBeFile(what, at)
		matches := []conf.Location{at}
		if errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(at.URL.Path, "*?[{") {
			matches, err = f.glob(what, at)
		} else if errors.Is(err, errFolder) {
			matches, err = nil, onFolder(what, at)
		}
		if err != nil {
			return nil, err
		}
		found = append(found, matches...)
	}
	return found, nil
}

func (f *finder) glob(what string, pattern conf.Location) ([]conf.Location, error) {
	urls, err := f.fileSystems.Glob(f.ctx, pattern.URL)
	if isForeign(err) {
		found, err := f.lookUp(what, pattern)
		if err != nil {
			return nil, err
		}
		urls = found.matches
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	var matches []conf.Location
	for _, u := range urls {
		at := conf.Location{URL: u, Alias: pattern.Alias}
		if err := f.mustBeFile(what, at); err == nil {
			matches = append(matches, at)
		} else if !errors.Is(err, errFolder) {
			return nil, err
		}
	}
	switch {
	case len(matches) == 0:
		f.Warn("%s: %v matches no file", what, pattern)
	case len(matches) > 1 && pattern.Alias != "":
		return nil, fmt.Errorf("%s: #%s can name only one file, but %v matches %v", what, pattern.Alias, pattern, matches)
	}
	return matches, nil
}

var errFolder = errors.New("is a folder, not a file")

// missingError matches fs.ErrNotExist, in fewer words than the file systems use.
type missingError struct{}

func (missingError) Error() string { return "does not exist" }

func (missingError) Is(target error) bool { return target == fs.ErrNotExist }

func (f *finder) mustBeFile(what string, at conf.Location) error {
	if at.OnTheWeb() { // the download will tell
		return nil
	}
	info, err := f.fileSystems.Stat(f.ctx, at.URL)
	isFolder := err == nil && info.IsDir()
	if isForeign(err) {
		var found *foreignFile
		if found, err = f.lookUp(what, at); err != nil {
			return err
		}
		if isFolder = found.kind == "folder"; found.kind == "pattern" {
			err = fs.ErrNotExist
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && !errors.Is(err, filesystem.ErrNotMounted):
		return fmt.Errorf("%s: %v %w", what, at, missingError{})
	case err != nil:
		return fmt.Errorf("%s: %w", what, err)
	case isFolder:
		return fmt.Errorf("%s: %v %w", what, at, errFolder)
	}
	return nil
}
