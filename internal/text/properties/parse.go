// Package properties reads and writes the format of java.util.Properties, in
// which spark-defaults.conf is written.
//
// It follows Java's grammar, but where Java would silently garble a file it
// either does better (byte-order marks) or refuses it (text that is not
// UTF-8, invisible characters in a key).
package properties

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/bobbin/bobbin/internal/text/textfile"
)

// MaxSize is the size in bytes of the largest file that is read.
const MaxSize = 16 << 20

const (
	blanks       = " \t\f"
	noBreakSpace = "\u00a0"
)

// ParseFile reads and parses the file at path.
func ParseFile(path string) (map[string]string, error) {
	data, err := textfile.Head(path, MaxSize+1)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse returns the settings in data, which is UTF-8, or UTF-16 with a
// byte-order mark. The last definition of a key wins. Values keep their
// trailing blanks, and ${} means nothing. Errors start with name and a line
// number, and never quote a value.
func Parse(name string, data []byte) (map[string]string, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: larger than %d MiB, the limit for a properties file", name, MaxSize>>20)
	}
	text, err := textfile.Text(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}

	settings := map[string]string{}
	var (
		entry         strings.Builder // the lines of one setting, joined
		number, first int
	)
	// The added line end closes a continuation that the file left open.
	for line := range strings.SplitSeq(text+"\n", "\n") {
		number++
		if entry.Len() == 0 {
			first, line = number, textfile.TrimMark(line)
		}
		line = strings.TrimLeft(line, blanks)
		if strings.Contains(line, "\x00") {
			return nil, fmt.Errorf("%s:%d: holds a NUL byte; save the file as UTF-8 text", name, number)
		}
		if entry.Len() == 0 && (strings.Trim(line, blanks+noBreakSpace) == "" || line[0] == '#' || line[0] == '!') {
			continue
		}
		if !utf8.ValidString(line) {
			return nil, fmt.Errorf("%s:%d: not valid UTF-8; save the file as UTF-8", name, number)
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			entry.WriteString(line[:len(line)-1])
			continue
		}
		entry.WriteString(line)
		key, value, err := parseEntry(entry.String())
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, first, err)
		}
		settings[key] = value
		entry.Reset()
	}
	return settings, nil
}

// parseEntry splits at the first unescaped =, : or blank. Blanks around one = or : belong to neither side.
func parseEntry(entry string) (key, value string, err error) {
	end := 0
	for end < len(entry) && strings.IndexByte("=:"+blanks, entry[end]) < 0 {
		if entry[end] == '\\' {
			end++
		}
		end++
	}
	// Text pasted from a web page has no-break spaces, which would make the value part of the key.
	for _, r := range entry[:end] {
		if unicode.In(r, unicode.Zs, unicode.Cf) && r != ' ' {
			return "", "", fmt.Errorf("the key holds the invisible character %U; remove it, or put a plain space in its place", r)
		}
	}
	rest := strings.TrimLeft(entry[end:], blanks)
	if rest != "" && (rest[0] == '=' || rest[0] == ':') {
		rest = strings.TrimLeft(rest[1:], blanks)
	}
	if key, err = unescape(entry[:end]); err != nil {
		return "", "", err
	}
	value, err = unescape(rest)
	return key, value, err
}

// unescape requires that text does not end in an unpaired backslash.
func unescape(text string) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		text = after[1:]
		switch c := after[0]; c {
		case 't':
			out.WriteByte('\t')
		case 'n':
			out.WriteByte('\n')
		case 'f':
			out.WriteByte('\f')
		case 'r':
			out.WriteByte('\r')
		case 'u':
			r, rest, err := cutCodePoint(text)
			if err != nil {
				return "", err
			}
			out.WriteRune(r)
			text = rest
		default:
			out.WriteByte(c)
		}
	}
}

// cutCodePoint reads what follows \u: one UTF-16 unit, or both halves of a surrogate pair.
func cutCodePoint(text string) (r rune, rest string, err error) {
	r, rest, ok := cutUnit(text)
	if !ok {
		return 0, "", errors.New(`\u is not followed by four hexadecimal digits; write a plain backslash as \\`)
	}
	if !utf16.IsSurrogate(r) {
		return r, rest, nil
	}
	if rest, ok = strings.CutPrefix(rest, `\u`); ok {
		low, rest, _ := cutUnit(rest)
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			return r, rest, nil
		}
	}
	return 0, "", errors.New(`a \u escape holds half of a surrogate pair; add the other half, or write the character itself`)
}

func cutUnit(text string) (unit rune, rest string, ok bool) {
	if len(text) < 4 {
		return 0, "", false
	}
	n, err := strconv.ParseUint(text[:4], 16, 16)
	return rune(n), text[4:], err == nil
}
