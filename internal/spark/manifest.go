package spark

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

// mainClassOf returns the Main-Class in a jar's manifest.
func (f *finder) mainClassOf(jar location) (string, error) {
	path := jar.url.Path
	if jar.url.Scheme != "file" && !jar.onEveryNode() {
		// A jar's index is at its end, and a remote file cannot seek.
		copied, err := f.download(jar)
		defer func() { _ = os.Remove(copied) }()
		if err != nil {
			return "", err
		}
		path = copied
	}
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return "", errors.New("it is neither a jar nor a .py file")
	} else if err != nil {
		return "", err
	}
	defer func() { _ = archive.Close() }()
	manifest, err := fs.ReadFile(archive, "META-INF/MANIFEST.MF")
	if err != nil {
		return "", errors.New("it has no manifest")
	}
	if class := mainClassIn(string(manifest)); class != "" {
		return class, nil
	}
	return "", errors.New("its manifest has no Main-Class")
}

// download copies a file to a temporary one, whose path it returns even with an error.
func (f *finder) download(at location) (string, error) {
	remote, err := f.fileSystems.Open(f.ctx, at.url)
	if err != nil {
		return "", err
	}
	defer func() { _ = remote.Close() }()
	local, err := os.CreateTemp("", "bobbin-*.jar")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(local, remote)
	return local.Name(), errors.Join(err, local.Close())
}

var mainClassPattern = regexp.MustCompile(`(?im)^Main-Class: (.*)$`)

func mainClassIn(manifest string) string {
	manifest = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(manifest)
	mainSection, _, _ := strings.Cut(manifest, "\n\n")
	// A line that starts with a blank continues the one before.
	if m := mainClassPattern.FindStringSubmatch(strings.ReplaceAll(mainSection, "\n ", "")); m != nil {
		return strings.TrimSpace(m[1])
	}
	return ""
}
