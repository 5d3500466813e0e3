package download

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/store/usercache"
)

// store is a folder of copies. Each lies in a folder named by its content, so any number of processes can use one store.
type store string

const storeName = "downloads"

// Copies go after keepFor without use, and the least recently used beyond keepBytes once no submit can be at work on them.
const (
	keepFor, inUseFor = 7 * 24 * time.Hour, time.Hour
	keepBytes         = 1 << 30
)

// openStore makes the folder, for this user alone, and removes old copies.
func openStore(dir string) (store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	prune(dir)
	return store(dir), nil
}

// Prune removes the copies on this machine that have expired.
func Prune() {
	if dir, err := usercache.Path(storeName); err == nil {
		prune(dir)
	}
}

func prune(dir string) {
	infos := infosIn(dir)
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, info := range infos {
		total += info.Size()
		for _, file := range infosIn(filepath.Join(dir, info.Name())) {
			total += file.Size()
		}
		if age := time.Since(info.ModTime()); age > keepFor || age > inUseFor && total > keepBytes {
			_ = os.RemoveAll(filepath.Join(dir, info.Name())) // the next process tries again
		}
	}
}

func infosIn(dir string) (infos []fs.FileInfo) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	return infos
}

// versionSuffix marks the note of a file that another program has fetched, and whose content a version stands for.
const versionSuffix = ".version"

// Versions returns those that Keep has been given, and that Recall is likely to know.
func Versions() (versions []string) {
	dir, _ := usercache.Path(storeName)
	for _, info := range infosIn(dir) {
		if version, ok := strings.CutSuffix(info.Name(), versionSuffix); ok {
			versions = append(versions, version)
		}
	}
	return versions
}

// Keep returns the path of a lasting copy of file with the given base name, or "" if this machine has no place for one.
// version must be fit for a file's name.
func Keep(version, name string, file io.ReaderAt) string {
	dir, err := usercache.Path(storeName)
	if err != nil {
		return ""
	}
	s, err := openStore(dir)
	if err != nil {
		return ""
	}
	copied, err := s.save(name, io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return ""
	}
	s.writeNote(filepath.Join(dir, version+versionSuffix), "", copied)
	return copied
}

// Recall returns what Keep did, or "" if that copy is gone or damaged.
func Recall(version string) string {
	dir, _ := usercache.Path(storeName)
	note := filepath.Join(dir, version+versionSuffix)
	_, copied := readNote(note)
	if copied == "" || markUsed(note) != nil {
		_ = os.Remove(note)
	}
	return copied
}

func (s store) get(ctx context.Context, u url.URL, idleTimeout time.Duration) (string, error) {
	note := filepath.Join(string(s), fmt.Sprintf("%x.etag", sha256.Sum256([]byte(u.String()))))
	etag, copied := readNote(note)
	etag, err := request(ctx, u, idleTimeout, etag, func(body io.Reader) (err error) {
		copied, err = s.save(path.Base(u.Path), body)
		return err
	})
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(etag, `"`) { // a weak tag does not promise the same bytes
		s.writeNote(note, etag, copied)
	}
	return copied, nil
}

// save returns the path of a file with the given base name and content. After an error nothing is left.
func (s store) save(name string, content io.Reader) (string, error) {
	partial, err := os.CreateTemp(string(s), "partial-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	sum := hashFor(name)
	_, err = io.Copy(io.MultiWriter(partial, sum), content)
	if err := errors.Join(err, partial.Close()); err != nil {
		return "", err
	}
	copied := filepath.Join(string(s), fmt.Sprintf("%x", sum.Sum(nil)), name)
	if !intact(copied) { // another submit may be uploading one that is
		if err := errors.Join(os.MkdirAll(filepath.Dir(copied), 0o700), os.Rename(partial.Name(), copied)); err != nil {
			return "", err
		}
	}
	return copied, markUsed(filepath.Dir(copied))
}

func hashFor(name string) hash.Hash {
	sum := sha256.New()
	fmt.Fprint(sum, name, "\x00")
	return sum
}

// intact reports whether a copy is what its folder is named for.
func intact(copied string) bool {
	file, err := os.Open(copied)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	sum := hashFor(filepath.Base(copied))
	_, err = io.Copy(sum, file)
	return err == nil && fmt.Sprintf("%x", sum.Sum(nil)) == filepath.Base(filepath.Dir(copied))
}

func markUsed(path string) error { return os.Chtimes(path, time.Time{}, time.Now()) }

// readNote returns a URL's last tag and copy, or nothing if that copy is gone or damaged.
func readNote(note string) (etag, copied string) {
	data, _ := os.ReadFile(note)
	etag, copied, _ = strings.Cut(string(data), "\n")
	if !intact(copied) || markUsed(filepath.Dir(copied)) != nil {
		return "", ""
	}
	return etag, copied
}

// writeNote may fail, which costs only another download.
func (s store) writeNote(note, etag, copied string) {
	partial, err := os.CreateTemp(string(s), "partial-")
	if err != nil {
		return
	}
	_, err = partial.WriteString(etag + "\n" + copied)
	if errors.Join(err, partial.Close()) != nil || os.Rename(partial.Name(), note) != nil {
		_ = os.Remove(partial.Name())
	}
}
