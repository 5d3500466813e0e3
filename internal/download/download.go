// Package download keeps local copies of remote files for as long as a submit may need them.
package download

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Store is a folder of copies. Each lies in a folder named by its content and never
// changes, so any number of processes can use one Store. What none has used for a week goes.
type Store string

const keepFor = 7 * 24 * time.Hour

// Open makes the folder, for this user alone, and removes old copies.
func Open(dir string) (Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepFor {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name())) // the next process tries again
		}
	}
	return Store(dir), err
}

// Save returns the path of a file with the given base name and content. After an error nothing is left.
func (s Store) Save(name string, content io.Reader) (string, error) {
	if !filepath.IsLocal(name) || filepath.Base(name) != name || name == "." {
		return "", errors.New("it does not end in a file's name")
	}
	partial, err := os.CreateTemp(string(s), "partial-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	hash := sha256.New()
	fmt.Fprint(hash, name, "\x00")
	_, err = io.Copy(io.MultiWriter(partial, hash), content)
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return "", err
	}
	path := filepath.Join(string(s), fmt.Sprintf("%x", hash.Sum(nil)), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	// Unlike a rename, a link leaves alone the file that another submit is uploading.
	if err := os.Link(partial.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		if err := os.Rename(partial.Name(), path); err != nil { // not every file system has links
			return "", err
		}
	}
	return path, markUsed(filepath.Dir(path))
}

func markUsed(path string) error { return os.Chtimes(path, time.Time{}, time.Now()) }
