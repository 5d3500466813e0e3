// Package usercache finds what Bobbin keeps for the user on this machine, all of which it can make again.
package usercache

import (
	"cmp"
	"os"
	"path/filepath"
)

// Path returns that of a file or folder in the cache. Neither it nor the cache need exist. With an error it is "".
func Path(name string) (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "bobbin", name), nil
}

// Write replaces a file in one step, and makes its folder if need be. Both are for the user alone.
func Write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(data)
	if err := cmp.Or(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
