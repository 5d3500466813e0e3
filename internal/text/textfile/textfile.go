// Package textfile reads text as editors save it. It is the one place that
// knows of byte-order marks.
package textfile

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Text returns data without its byte-order mark, converted to UTF-8 if the mark says UTF-16, and with "\n"
// for every line end. Bytes that are not UTF-8 are kept, so that the caller can say on which line they are.
func Text(data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return lineEnds.Replace(string(text)), err
}

// declaredEncoding matches nothing behind a byte-order mark. So the mark beats
// the declaration, which editors leave as it is when they convert a file.
var declaredEncoding = regexp.MustCompile(`^<\?xml[^>]*\sencoding\s*=\s*["']([^"']*)`)

// XML is Text for an XML document, which may declare its encoding.
func XML(data []byte) (string, error) {
	// Whichever UTF it names, a declaration that reads as ASCII is in UTF-8.
	if name := declaredEncoding.FindSubmatch(data); name != nil && !strings.HasPrefix(strings.ToUpper(string(name[1])), "UTF") {
		from, err := htmlindex.Get(string(name[1]))
		if err != nil {
			return "", fmt.Errorf("unknown encoding %q; save the file as UTF-8 and declare that", name[1])
		}
		if data, err = from.NewDecoder().Bytes(data); err != nil {
			return "", err
		}
	}
	return Text(data)
}

// Read returns the Text of a file.
func Read(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return Text(data)
}

// Head returns the first bytes of a file, or all of a shorter one.
func Head(path string, most int64) ([]byte, error) { return readPart(path, most, false) }

// Tail returns the last bytes of a file, or all of a shorter one.
func Tail(path string, most int64) (string, error) {
	data, err := readPart(path, most, true)
	return string(data), err
}

func readPart(path string, most int64, fromEnd bool) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if fromEnd {
		_, _ = file.Seek(-most, io.SeekEnd) // a shorter file stays at its start
	}
	return io.ReadAll(io.LimitReader(file, most))
}

// TrimMark drops the byte-order mark that starts each part of files joined with cat.
func TrimMark(line string) string { return strings.TrimPrefix(line, "\ufeff") }
