package staging

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin/bobbin/internal/store/usercache"
)

const (
	// settleTime exceeds the coarsest tick of any file system's clock. A file
	// changed more recently could change again and keep its times.
	settleTime = 3 * time.Second
	// memoLife is how long a memo file is kept. One that is still needed costs one more hashing.
	memoLife = 30 * 24 * time.Hour
)

// A stamp is what the kernel tells of a file's version. Tools can restore the
// modification time, but not the change time.
type stamp struct {
	device, inode     uint64
	size              int64
	modified, changed int64 // Unix nanoseconds
}

func stampOf(name string) (s stamp, regular bool, err error) {
	var stat unix.Stat_t
	for err = unix.EINTR; err == unix.EINTR; {
		err = unix.Stat(name, &stat)
	}
	if err != nil {
		return stamp{}, false, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	//nolint:unconvert // the device's type differs between platforms
	return stamp{uint64(stat.Dev), stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}, stat.Mode&unix.S_IFMT == unix.S_IFREG, nil
}

// sameContent leaves out the change time, which a new hard link moves too. It
// decides whether a submit fails; the memo, which is stricter, only costs time.
func (s stamp) sameContent(other stamp) bool {
	s.changed = other.changed
	return s == other
}

// A fileState identifies content by the local files that make it up.
type fileState struct {
	slot    string // which files; a new version of them replaces the old one's memo file
	version string
	changed time.Time // of the file that changed last
	paths   []string
}

// stateOf takes entries, the files' names inside an archive, or nil for a plain file.
func stateOf(name string, files []localFile, entries []string) *fileState {
	slot, version := sha256.New(), sha256.New()
	fmt.Fprintf(slot, "%s %q %q", formatVersion, name, entries)
	fmt.Fprintln(version, "flushed") // memo files that were taken without that do not match
	var (
		changed int64
		paths   []string
	)
	for _, file := range files {
		fmt.Fprintf(slot, " %q", file.path)
		fmt.Fprintln(version, file.stamp)
		changed, paths = max(changed, file.stamp.changed), append(paths, file.path)
	}
	return &fileState{hex.EncodeToString(slot.Sum(nil)), hex.EncodeToString(version.Sum(nil)), time.Unix(0, changed), paths}
}

// A memo is a local folder of remembered digests, one small file for each
// slot. It only saves time, so every failure to use it is passed over.
type memo string

// The optional suffix is that of a memo file which is being written.
var memoFileName = regexp.MustCompile(`^[0-9a-f]{64}(\.[0-9]+)?$`)

func (m memo) recall(state *fileState) (digest, bool) {
	if m == "" || state == nil {
		return digest{}, false
	}
	memoFile, err := os.Open(filepath.Join(string(m), state.slot))
	if err != nil {
		return digest{}, false
	}
	defer func() { _ = memoFile.Close() }()
	info, err := memoFile.Stat()
	if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.Mode()&0o022 != 0 {
		return digest{}, false
	}
	var (
		version string
		sum     []byte
		size    int64
	)
	if _, err := fmt.Fscanf(memoFile, "%64s %64x %d end", &version, &sum, &size); err != nil || version != state.version || len(sum) != sha256.Size {
		return digest{}, false
	}
	return digest{[sha256.Size]byte(sum), size}, true
}

// prepare comes before the hashing. It reports whether any later change is sure to show in the files' stamps.
func (m memo) prepare(state *fileState, now time.Time) bool {
	return m != "" && state != nil && now.Sub(state.changed) >= settleTime &&
		!slices.ContainsFunc(state.paths, func(path string) bool { return !flush(path) })
}

// remember is for a state that prepare has approved.
func (m memo) remember(state *fileState, d digest) {
	_ = usercache.Write(filepath.Join(string(m), state.slot), fmt.Appendf(nil, "%s %x %d end\n", state.version, d.sum, d.size))
}

func (m memo) forget(state *fileState) {
	_ = os.Remove(filepath.Join(string(m), state.slot))
}

func (m memo) prune(now time.Time) {
	memoFiles, _ := os.ReadDir(string(m))
	for _, memoFile := range memoFiles {
		if info, err := memoFile.Info(); err == nil && memoFileName.MatchString(memoFile.Name()) && now.Sub(info.ModTime()) > memoLife {
			_ = os.Remove(filepath.Join(string(m), memoFile.Name()))
		}
	}
}
