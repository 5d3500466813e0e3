package site

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bobbin/bobbin/internal/text/textfile"
)

// A document is a file in the one form that encoding/xml reads: XML 1.0 in UTF-8. Its lines keep their numbers.
type document struct {
	text  string
	xml11 bool
}

var (
	declaration   = regexp.MustCompile(`^<\?xml\s[^>]*\?>`)
	declaresXML11 = regexp.MustCompile(`\sversion\s*=\s*["']1\.1["']`)
)

func decode(path string, data []byte) (document, error) {
	text, err := textfile.XML(data)
	if err != nil {
		return document{}, fmt.Errorf("%s:1: %w", path, err)
	}
	number := 0
	for line := range strings.Lines(text) {
		if number++; strings.Contains(line, "\x00") {
			return document{}, fmt.Errorf("%s:%d: holds a NUL byte, as UTF-32 or UTF-16 without a byte-order mark does; save the file as UTF-8", path, number)
		} else if !utf8.ValidString(line) {
			return document{}, fmt.Errorf(`%s:%d: not valid UTF-8; save the file as UTF-8, or name its encoding in <?xml version="1.0" encoding="..."?>`, path, number)
		}
	}
	head := declaration.FindString(text)
	doc := document{
		text:  strings.Repeat("\n", strings.Count(head, "\n")) + text[len(head):],
		xml11: declaresXML11.MatchString(head),
	}
	if doc.xml11 {
		doc.text = characterReference.ReplaceAllStringFunc(doc.text, hideControl)
	}
	return doc, nil
}

// XML 1.1 allows references to control characters, and encoding/xml does not.
// They pass through it as the 32 noncharacters that Unicode keeps for such uses.
const firstStandIn = 0xfdd0

// The first alternative passes over CDATA, in which a reference is plain text.
var characterReference = regexp.MustCompile(`(?s)<!\[CDATA\[.*?\]\]>|&#x?[0-9a-fA-F]+;`)

func hideControl(reference string) string {
	digits, base := strings.Trim(reference, "&#;"), 10
	if hex, ok := strings.CutPrefix(digits, "x"); ok {
		digits, base = hex, 16
	}
	if n, err := strconv.ParseInt(digits, base, 32); err == nil && isControl(rune(n)) {
		return string(rune(firstStandIn + n))
	}
	return reference
}

func (d document) restoreControls(text string) string {
	if !d.xml11 {
		return text
	}
	return strings.Map(func(r rune) rune {
		if isControl(r - firstStandIn) {
			return r - firstStandIn
		}
		return r
	}, text)
}

// isControl reports whether r is a character that XML 1.1 can hold and XML 1.0 cannot.
func isControl(r rune) bool { return r > 0 && r < ' ' && r != '\t' && r != '\n' && r != '\r' }
