package plan

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/bobbin/bobbin/internal/spark/conf"
)

// mainClassOf returns the Main-Class in a jar's manifest.
func (f *finder) mainClassOf(jar conf.Location) (string, error) {
	local := shippedFile{source: jar}
	if jar.URL.Scheme != "file" && !jar.OnEveryNode() { // a jar's index is at its end, and a remote file cannot seek
		if err := f.download(&local); err != nil {
			return "", err
		}
	}
	class, err := mainClassInJar(local)
	if err != nil {
		return "", fmt.Errorf("find the main class in %v: %w; name it with --class", jar, err)
	}
	return class, nil
}

func mainClassInJar(jar shippedFile) (_ string, err error) {
	file := jar.copy.opened
	if file == nil {
		if file, err = os.Open(cmp.Or(jar.copy.kept, jar.source.URL.Path)); err != nil {
			return "", err
		}
		defer func() { _ = file.Close() }()
	}
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	archive, err := zip.NewReader(file, info.Size())
	if errors.Is(err, zip.ErrFormat) {
		return "", errors.New("it is neither a jar nor a .py file")
	} else if err != nil {
		return "", err
	}
	manifest, err := fs.ReadFile(archive, "META-INF/MANIFEST.MF")
	if err != nil {
		return "", errors.New("it has no manifest")
	}
	if class := mainClassIn(string(manifest)); class != "" {
		return class, nil
	}
	return "", errors.New("its manifest has no Main-Class")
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
