package site

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestEncodings(t *testing.T) {
	for _, c := range []struct {
		declared string
		actual   encoding.Encoding
		value    string
	}{
		{"utf-8", unicode.UTF8BOM, "é語"},
		{"ISO-8859-1", unicode.UTF8BOM, "é語"},
		{"UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "é😀"},
		{"UTF-8", unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "é😀"},
		{"ISO-8859-1", charmap.ISO8859_1, "é"},
		{"Cp1252", charmap.Windows1252, "€"},
		{"Shift_JIS", japanese.ShiftJIS, "語"},
	} {
		text := "<?xml version='1.0' encoding='" + c.declared + "'?>\n" + siteXML("a", c.value+"\n")
		data, err := c.actual.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		must(t, err)
		config, err := Load(writeSite(t, "core-site.xml", data))
		must(t, err)
		wantValues(t, config, map[string]string{"a": c.value + "\n"})
	}
}

func TestOtherWideEncodingsAreRefused(t *testing.T) {
	for _, wide := range []encoding.Encoding{
		unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.BigEndian, utf32.UseBOM), utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
	} {
		data, err := wide.NewEncoder().String(siteXML("a", "é😀"))
		must(t, err)
		const want = "core-site.xml:1: holds a NUL byte, as UTF-32 or UTF-16 without a byte-order mark does; save the file as UTF-8"
		if _, err := Load(writeSite(t, "core-site.xml", data)); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%v: got %v", wide, err)
		}
	}
}

func including(hrefs ...string) string {
	return "<configuration>\n<include href='" + strings.Join(hrefs, "'/><include href='") + "'/></configuration>"
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "1: no <configuration>",
		"<configuration>\r<property>\r":     "3: not well-formed XML: unexpected EOF",
		"<?xml\nversion='1.0'?>\n<a>\n</b>": "4: not well-formed XML: element <a> closed by </b>",
		"\n<?xml version='1.0'?><configuration/>":   "2: <?xml ...?> must be the very first",
		"<?xml version='1.0' encoding='x'?><a/>":    `1: unknown encoding "x"`,
		"<configuration/>\n<property/>":             "2: <property> follows the end",
		"<configuration/>\n\nEOF":                   "3: text outside",
		siteXML("a", "1", "b", "caf\xe9"):           "3: not valid UTF-8",
		siteXML("password", "a&secret"):             "2: a bare &",
		siteXML("password", "a<secret/>"):           "2: <value> holds an element",
		strings.Repeat("<a>", 101):                  "1: elements are nested more than 100",
		"<!DOCTYPE a [<!ENTITY e SYSTEM 'x'>]><a/>": "1: only entities that stand for plain text",
		including("http://user:secret@x.invalid/a"): "2: includes are not fetched over http",
		including("gone.xml"):                       "2: the included file ",
		including("."):                              "2: read ",
		strings.Repeat(" ", maxSize) + siteXML():    " over 16 MiB",
		"<!DOCTYPE a [<!ENTITY e '" + strings.Repeat("x", 5000) + "'>]><a>" + strings.Repeat("&e;", 5000): "1: the entity e could expand",
	} {
		_, err := Load(writeSite(t, "core-site.xml", text))
		wantLine(t, err, "core-site.xml:"+want)
		if strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("a secret in %v", err)
		}
	}
}

func TestIncludeLimits(t *testing.T) {
	dir := writeSite(t, "core-site.xml", including("a.xml"), "a.xml", including("b.xml"), "b.xml", including("link.xml"))
	must(t, os.Symlink("a.xml", filepath.Join(dir, "link.xml")))
	_, err := Load(dir)
	wantLine(t, err, fmt.Sprintf("b.xml:2: the includes form a loop: %[1]s/a.xml -> %[1]s/b.xml -> %[1]s/link.xml", dir))

	chain := func(depth, width int) error {
		files := []string{"core-site.xml", including("1"), fmt.Sprint(depth), siteXML()}
		for i := 1; i < depth; i++ {
			files = append(files, fmt.Sprint(i), including(strings.Fields(strings.Repeat(fmt.Sprint(i+1, " "), width))...))
		}
		_, err := Load(writeSite(t, files...))
		return err
	}
	must(t, chain(16, 1))
	wantLine(t, chain(17, 1), "16:2: includes are nested more than 16 deep")
	wantLine(t, chain(12, 10), "more than 1000 includes")
}

func TestIncludesByPathAndURL(t *testing.T) {
	other := writeSite(t, "a b.xml", siteXML("a", "1"), "b.xml", siteXML("b", "2"), "bad.xml", siteXML("c", "&"))
	c, err := Load(writeSite(t, "core-site.xml", including("file://"+other+"/a%20b.xml", other+"/b.xml")))
	must(t, err)
	wantValues(t, c, map[string]string{"a": "1", "b": "2"})
	_, err = Load(writeSite(t, "core-site.xml", including(other+"/bad.xml")))
	wantLine(t, err, "bad.xml:2: a bare &")
}

// FuzzParse checks that whatever is read can be written and read again.
func FuzzParse(f *testing.F) {
	f.Add([]byte(siteXML("a", "${b}", "b", "&#13;<![CDATA[x]]>")))
	f.Add([]byte(`<?xml version="1.1" encoding="latin1"?><!DOCTYPE c [<!ENTITY e "x">]><property name="&e;" value="&#1;" final="true"/>`))
	f.Fuzz(func(t *testing.T, data []byte) {
		parse := func(data []byte) (*Config, error) {
			r := reader{includes: maxIncludes} // so that no file is opened
			err := r.parse("f", data)
			c := &Config{settings: map[string]setting{}}
			c.apply(r.definitions)
			return c, err
		}
		first, err := parse(data)
		if err != nil {
			return
		}
		second, err := parse(first.XML())
		must(t, err)
		for key, want := range first.settings {
			_, _ = first.Get(key) // must not panic
			if got := second.settings[key]; got.value != want.value || got.hasValue != want.hasValue || got.final != want.final {
				t.Errorf("%q was %+v and came back as %+v", key, want, got)
			}
		}
	})
}
