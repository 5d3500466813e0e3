package localized

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin/bobbin/internal/store/checksum"
	"github.com/bobbin/bobbin/internal/text/textfile"
)

const (
	// inventoryName lies beside a node's copy, in the folder that the NodeManager removes with it.
	inventoryName = "$inventory"
	// readLife is how long files whose change times stay go unread. A disk can rot without changing those.
	readLife = 7 * 24 * time.Hour
)

// An inventory is what a copy held before any job used it.
type inventory struct {
	// Read is when the contents were last read.
	Read  time.Time
	Files map[string]item
	// Bytecode is what the copy came with in __pycache__, and still has.
	Bytecode map[string]item
}

// An item is a file, a folder or a symbolic link.
type item struct {
	Type fs.FileMode
	// Mode has the permissions too.
	Mode uint32
	// Changed is the change time, in Unix nanoseconds. It is zero for a folder, which counts by what it holds.
	Changed int64
	// Content is a file's length and checksum, or a link's target.
	Content string
}

// intact reports whether the copy at a path is as the NodeManager made it.
// booted is when the machine started: a crash can lose a file's data and keep its times.
func intact(localized string, booted, now time.Time) bool {
	inventoryPath := filepath.Join(filepath.Dir(localized), inventoryName)
	// Before the inventory is looked for: another container may be about to write it, and then to run its job.
	found, bytecode, newest, err := scan(localized)
	if err != nil {
		return false
	}
	data, err := os.ReadFile(inventoryPath)
	if errors.Is(err, fs.ErrNotExist) {
		return takeInventory(localized, inventoryPath, newest, booted, inventory{now, found, bytecode})
	}
	var known inventory
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&known) != nil || len(found) != len(known.Files) {
		return false
	}
	readAll := known.Read.Before(booted) || now.Sub(known.Read) > readLife
	outdated := readAll
	for name, is := range found {
		was, listed := known.Files[name]
		if is.Content = was.Content; readAll || is != was {
			is.Content, err = contentOf(filepath.Join(localized, name), is.Type)
			outdated = true
		}
		if err != nil || !listed || is.Mode != was.Mode || is.Content != was.Content {
			return false
		}
		known.Files[name] = is
	}
	outdated = known.pruneBytecode(localized, bytecode, readAll) || outdated
	if readAll {
		known.Read = now
	}
	if outdated {
		save(inventoryPath, known, os.Rename)
	}
	return true
}

// pruneBytecode removes the bytecode that cannot be vouched for, which Python then makes anew. That is any which the copy came
// with and which has changed, and, if all is read, what jobs have added. Python itself checks only a file's header.
func (known inventory) pruneBytecode(localized string, found map[string]item, readAll bool) (outdated bool) {
	for name, is := range found {
		was, listed := known.Bytecode[name]
		if !readAll && (!listed || is.Changed == was.Changed) {
			continue
		}
		outdated = true
		if is.Content, _ = contentOf(filepath.Join(localized, name), is.Type); listed && is.Content == was.Content {
			known.Bytecode[name] = is
		} else {
			delete(known.Bytecode, name)
			_ = os.Remove(filepath.Join(localized, name))
		}
	}
	return outdated
}

// takeInventory vouches for a copy that nothing has changed since the NodeManager gave its folder its final name.
// That is all the check there is where the copy is read-only, as in Docker.
func takeInventory(localized, inventoryPath string, newest int64, booted time.Time, first inventory) bool {
	fetched, err := changeTime(filepath.Dir(localized))
	switch {
	case err != nil || newest > fetched:
		return false
	case unix.Access(filepath.Dir(localized), unix.W_OK) != nil:
		return true
	case time.Unix(0, fetched).Before(booted):
		return false
	}
	for _, files := range []map[string]item{first.Files, first.Bytecode} {
		for name, file := range files {
			if file.Content, err = contentOf(filepath.Join(localized, name), file.Type); err != nil {
				return false
			}
			files[name] = file
		}
	}
	save(inventoryPath, first, os.Link) // the first to finish has read before any job ran
	return true
}

// scan lists a copy without reading it, and returns the latest change time in it.
// It sets apart the bytecode beside Python's modules, which any job may add to.
func scan(localized string) (files, bytecode map[string]item, newest int64, err error) {
	files, bytecode = map[string]item{}, map[string]item{}
	err = filepath.WalkDir(localized, func(path string, entry fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err == nil {
			err = unix.Lstat(path, &stat)
		}
		name := path[len(localized):]
		file := item{Changed: stat.Ctim.Nano(), Mode: uint32(stat.Mode)} //nolint:unconvert // the mode's type differs between platforms
		switch {
		case strings.Contains(name+"/", "/__pycache__/"):
			if err == nil && entry.Type().IsRegular() && strings.HasSuffix(name, ".pyc") {
				bytecode[name] = file
			}
			return nil
		case err != nil:
			return err
		}
		if file.Type, newest = entry.Type(), max(newest, file.Changed); entry.IsDir() {
			file.Changed = 0
		}
		files[name] = file
		return nil
	})
	return files, bytecode, newest, err
}

func changeTime(path string) (int64, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return stat.Ctim.Nano(), err
}

func contentOf(path string, kind fs.FileMode) (string, error) {
	switch {
	case kind == fs.ModeSymlink:
		return os.Readlink(path)
	case !kind.IsRegular():
		return "", nil
	}
	size, crc, err := checksum.Sum(path)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(size, " ", crc), nil
}

// save puts a whole inventory in its place. Without it, the next container only has more to read.
func save(inventoryPath string, contents inventory, place func(from, to string) error) {
	draft, err := os.CreateTemp(filepath.Dir(inventoryPath), inventoryName)
	if err != nil {
		return
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if errors.Join(gob.NewEncoder(draft).Encode(contents), draft.Close()) == nil {
		_ = place(draft.Name(), inventoryPath)
	}
}

// cutShort reports whether a crash has taken the end from a jar or zip in a copy. It is for public copies, which
// belong to the NodeManager where containers run as their users, so that no inventory can be kept beside them.
func cutShort(localized string, booted time.Time) bool {
	const endRecord, longestEnd = "PK\x05\x06", 22 + 1<<16
	if fetched, err := changeTime(filepath.Dir(localized)); err == nil && time.Unix(0, fetched).After(booted) {
		return false
	}
	return filepath.WalkDir(localized, func(path string, entry fs.DirEntry, err error) error {
		if kind := filepath.Ext(path); err != nil || !entry.Type().IsRegular() || kind != ".jar" && kind != ".zip" {
			return err
		}
		if end, err := textfile.Tail(path, longestEnd); err != nil || !strings.Contains(end, endRecord) {
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
		return nil
	}) != nil
}
