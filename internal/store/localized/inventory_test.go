package localized

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// localize makes an unpacked archive in a NodeManager's steps, and returns once the kernel's clock has moved on.
func localize(t *testing.T) string {
	root := t.TempDir()
	draft, final := filepath.Join(root, "10_tmp"), filepath.Join(root, "10")
	must(t, errors.Join(
		os.MkdirAll(filepath.Join(draft, "env.zip", "lib"), 0o700),
		os.WriteFile(filepath.Join(draft, "env.zip", "lib", "a\xff.py"), []byte("right"), 0o700),
		os.Mkdir(filepath.Join(draft, "env.zip", "__pycache__"), 0o700),
		os.WriteFile(filepath.Join(draft, "env.zip", "__pycache__", "shipped.pyc"), []byte("right"), 0o700),
		os.Symlink("lib", filepath.Join(draft, "env.zip", "lib64")),
		os.Rename(draft, final)))
	fetched, err := changeTime(final)
	for now := fetched; err == nil && now == fetched; now, err = changeTime(root) {
		must(t, os.Chmod(root, 0o700))
	}
	must(t, err)
	return filepath.Join(final, "env.zip")
}

func TestChangesAreFound(t *testing.T) {
	for name, change := range map[string]func(dir string) error{
		"other bytes": func(dir string) error { return os.WriteFile(dir+"/lib/a\xff.py", []byte("wrong"), 0) },
		"cut short":   func(dir string) error { return os.Truncate(dir+"/lib/a\xff.py", 2) },
		"removed":     func(dir string) error { return os.Remove(dir + "/lib/a\xff.py") },
		"renamed":     func(dir string) error { return os.Rename(dir+"/lib/a\xff.py", dir+"/lib/b.py") },
		"added":       func(dir string) error { return os.WriteFile(dir+"/lib/os.py", nil, 0o600) },
		"relinked":    func(dir string) error { return errors.Join(os.Remove(dir+"/lib64"), os.Symlink("bin", dir+"/lib64")) },
		"other mode":  func(dir string) error { return os.Chmod(dir+"/lib/a\xff.py", 0o400) },
		"all gone":    os.RemoveAll,
	} {
		for _, used := range []bool{false, true} {
			dir := localize(t)
			if used && !intact(dir, time.Time{}, time.Now()) {
				t.Fatal("a new copy counts as changed")
			}
			must(t, change(dir))
			if intact(dir, time.Time{}, time.Now()) {
				t.Errorf("%s, used before: %t: the copy counts as intact", name, used)
			}
		}
	}
}

func TestHarmlessChangesPass(t *testing.T) {
	dir := localize(t)
	for _, change := range []func() error{
		func() error { return nil },
		func() error { return os.MkdirAll(dir+"/lib/__pycache__/a.pyc", 0o700) },
		func() error { return os.Chmod(dir+"/lib/a\xff.py", 0o700) },
		func() error { return nil },
	} {
		if must(t, change()); !intact(dir, time.Time{}, time.Now()) {
			t.Fatal("the copy counts as changed")
		}
	}
}

func TestContentIsReadAfterABootAndOnceInAWhile(t *testing.T) {
	dir, start := localize(t), time.Now()
	if intact(dir, start.Add(time.Minute), start.Add(time.Hour)) {
		t.Error("a copy from before the boot is trusted without an inventory")
	}
	// This is what a file that has lost its data, and kept its times, looks like.
	files, _, _, err := scan(dir)
	must(t, err)
	for name, file := range files {
		file.Content = "other"
		files[name] = file
	}
	inventoryPath := filepath.Join(filepath.Dir(dir), inventoryName)
	save(inventoryPath, inventory{Read: start, Files: files}, os.Rename)
	switch {
	case !intact(dir, time.Time{}, start.Add(readLife)):
		t.Error("the files are read at every use")
	case intact(dir, start.Add(time.Minute), start.Add(time.Hour)):
		t.Error("the files are not read after a boot")
	case intact(dir, time.Time{}, start.Add(readLife+time.Hour)):
		t.Error("the files are never read again")
	}
	if must(t, os.Truncate(inventoryPath, 0)); intact(dir, time.Time{}, start) {
		t.Error("a copy whose inventory is damaged is trusted")
	}
}

func TestBytecodeInDoubtIsRemoved(t *testing.T) {
	dir, now := localize(t), time.Now()
	shipped, added := dir+"/__pycache__/shipped.pyc", dir+"/__pycache__/added.pyc"
	check := func(booted time.Time, want ...string) {
		t.Helper()
		sound := intact(dir, booted, now)
		if left, _ := filepath.Glob(dir + "/__pycache__/*"); !sound || !slices.Equal(left, want) {
			t.Errorf("intact: %v, with %q; want %q", sound, left, want)
		}
	}
	check(time.Time{}, shipped)
	must(t, os.WriteFile(added, nil, 0o600))
	check(time.Time{}, added, shipped)
	check(now.Add(time.Minute), shipped)
	must(t, os.Truncate(shipped, 2))
	check(time.Time{})
}

func TestAJarThatACrashHasCutShortIsFoundWithoutAnInventory(t *testing.T) {
	localized := localize(t)
	jar, booted := filepath.Join(localized, "spark.jar"), time.Now().Add(time.Hour)
	var whole bytes.Buffer
	must(t, zip.NewWriter(&whole).Close())
	for content, want := range map[string]bool{whole.String(): false, "": true, string(make([]byte, 100)): true} {
		must(t, os.WriteFile(jar, []byte(content), 0o644))
		if cutShort(localized, booted) != want || cutShort(localized, booted.Add(-2*time.Hour)) {
			t.Errorf("with %q in a jar, want the copy to count as cut short: %t, and only after a boot", content, want)
		}
	}
}
