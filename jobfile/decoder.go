package jobfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// mostValues bounds the work on a file whose aliases multiply, or include themselves.
const mostValues = 20_000

// decoder turns YAML nodes into Go values. It notes what is wrong and goes on, so that one run shows all mistakes.
type decoder struct {
	file, dir string
	lines     map[string]int // by key
	values    int
	problems  problems
}

// value is a node that is no alias, and its key.
type value struct {
	*yaml.Node
	key string
}

type entry struct {
	name  string
	line  int
	value value
}

// fields are the keys that a record may have, and what takes the value of each.
type fields map[string]func(value)

func into[T any](target *T, read func(value) T) func(value) {
	return func(v value) { *target = read(v) }
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func (d *decoder) refuse(line int, key, format string, args ...any) {
	if d.values <= mostValues {
		d.problems = append(d.problems, problem{file: d.file, line: line, key: key, text: fmt.Sprintf(format, args...)})
	}
}

// lineOf finds a key in the file, or else the nearest one that would hold it.
func (d *decoder) lineOf(key string) int {
	for key != "" && d.lines[key] == 0 {
		key = key[:max(0, strings.LastIndexByte(key, '.'))]
	}
	return d.lines[key]
}

// visit follows an alias. Past mostValues it gives an empty node, which ends every descent.
func (d *decoder) visit(n *yaml.Node, key string) value {
	if d.values == mostValues {
		d.refuse(n.Line, "", "the file has over %d values; check that no alias includes itself", mostValues)
	}
	if d.values++; d.values > mostValues {
		return value{&yaml.Node{}, key}
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" {
		d.refuse(n.Line, key, "job files have no tags such as %s; if it is text, put it in quotes", n.Tag)
	}
	return value{n, key}
}

func (d *decoder) expect(v value, kind yaml.Kind, wanted string) bool {
	switch {
	case v.Kind == kind && !isNull(v.Node):
		return true
	case isNull(v.Node):
		d.refuse(v.Line, v.key, "there is no value; give %s, or drop the key", wanted)
	case v.Kind == yaml.SequenceNode:
		d.refuse(v.Line, v.key, "expected %s, found a list", wanted)
	case v.Kind == yaml.MappingNode:
		d.refuse(v.Line, v.key, "expected %s, found keys; if it is text, put it in quotes", wanted)
	default:
		d.refuse(v.Line, v.key, "expected %s, found %.40q", wanted, v.Value)
	}
	return false
}

// entries lists a mapping in order, followed by what it takes from others with <<.
func (d *decoder) entries(v value) []entry {
	if !d.expect(v, yaml.MappingNode, "lines of the form key: value") {
		return nil
	}
	var own, merged []entry
	seen := map[string]int{}
	for pair := range slices.Chunk(v.Content, 2) {
		name, line := d.text(d.visit(pair[0], v.key)), pair[0].Line
		switch first := seen[name]; {
		case d.values > mostValues:
			return nil
		case first != 0:
			d.refuse(line, below(v.key, name), "the key is on line %d already; keep one", first)
		case pair[0].Tag == "!!merge":
			for _, other := range d.items(d.visit(pair[1], v.key)) {
				merged = append(merged, d.entries(other)...)
			}
		default:
			own = append(own, entry{name, line, d.visit(pair[1], below(v.key, name))})
		}
		seen[name] = line
	}
	for _, e := range merged {
		if seen[e.name] == 0 {
			own, seen[e.name] = append(own, e), e.line
		}
	}
	for _, e := range own {
		d.lines[e.value.key] = e.line
	}
	return own
}

// items lists a sequence. A single value stands for a list of one.
func (d *decoder) items(v value) []value {
	if v.Kind != yaml.SequenceNode {
		return []value{v}
	}
	var items []value
	for _, n := range v.Content {
		if d.values > mostValues {
			return nil
		}
		items = append(items, d.visit(n, v.key))
	}
	return items
}

func (d *decoder) record(v value, sets ...fields) {
	known := fields{}
	for _, set := range sets {
		maps.Copy(known, set)
	}
	for _, e := range d.entries(v) {
		if take, ok := known[e.name]; ok {
			take(e.value)
		} else {
			d.refuse(e.line, v.key, "unknown key %q; %s", e.name, suggest(e.name, slices.Sorted(maps.Keys(known))))
		}
	}
}

// text is a scalar as it was typed, so 1.10, no and ~ stay what they look like.
func (d *decoder) text(v value) string {
	if isNull(v.Node) && v.Value != "" || d.expect(v, yaml.ScalarNode, "text") {
		return v.Value
	}
	return ""
}

func (d *decoder) texts(v value) []string {
	var texts []string
	for _, item := range d.items(v) {
		texts = append(texts, d.text(item))
	}
	return texts
}

func (d *decoder) number(v value) int   { return d.atLeast(0, v) }
func (d *decoder) positive(v value) int { return d.atLeast(1, v) }

func (d *decoder) atLeast(least int, v value) int {
	n, err := strconv.Atoi(v.Value)
	if d.expect(v, yaml.ScalarNode, "a number") && (err != nil || n < least) {
		d.refuse(v.Line, v.key, "expected a whole number from %d up, found %q", least, v.Value)
	}
	return n
}

func (d *decoder) truth(v value) (truth bool) {
	if d.expect(v, yaml.ScalarNode, "true or false") && v.Decode(&truth) != nil {
		d.refuse(v.Line, v.key, "expected true or false, without quotes, found %q", v.Value)
	}
	return truth
}

func (d *decoder) duration(v value) time.Duration {
	duration, err := time.ParseDuration(v.Value)
	if d.expect(v, yaml.ScalarNode, "a time") && (err != nil || duration <= 0) {
		d.refuse(v.Line, v.key, "expected a time with a unit, such as 90s or 5m, found %q", v.Value)
	}
	return duration
}

func (d *decoder) memory(v value) int64 {
	size, err := ParseMemory(v.Value)
	if d.expect(v, yaml.ScalarNode, "a size") && err != nil {
		d.refuse(v.Line, v.key, "%v", err)
	}
	return size
}

func (d *decoder) command(v value) []string {
	if v.Kind == yaml.SequenceNode {
		return d.texts(v)
	}
	if !d.expect(v, yaml.ScalarNode, "a list of words or a line for the shell") || strings.TrimSpace(v.Value) == "" {
		return nil
	}
	return []string{"/bin/sh", "-c", v.Value}
}

func (d *decoder) files(v value) []File {
	var files []File
	for _, item := range d.items(v) {
		if !d.expect(item, yaml.ScalarNode, "a path or URL") {
			continue
		}
		file, err := ParseFile(item.Value, d.dir)
		if err != nil {
			d.refuse(item.Line, item.key, "%v", err)
		}
		files = append(files, file)
	}
	return files
}

func (d *decoder) env(v value) map[string]string {
	env := map[string]string{}
	for _, e := range d.entries(v) {
		env[e.name] = d.text(e.value)
	}
	return env
}
