// Package site reads a Hadoop site's XML files and gives the values that
// org.apache.hadoop.conf.Configuration would.
package site

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// siteFiles are read in this order, and the later definition wins.
var siteFiles = []string{"core-site.xml", "mapred-site.xml", "hdfs-site.xml", "yarn-site.xml", "resource-types.xml"}

// Config is a site's settings. Any number of goroutines may read it while none calls AddFile, Set, SetFile or UseEnv.
type Config struct {
	dirs      []string
	settings  map[string]setting
	loaded    int // how many definitions files have supplied
	lookupEnv func(name string) (string, bool)
}

type setting struct {
	value    string
	hasValue bool // a key can be made final without one
	final    bool
	origin   string // file:line; empty after Set
	order    int
}

func (s setting) wasSet() bool { return s.hasValue && s.origin == "" }

// Defaults returns a Config that has Hadoop's defaults only.
func Defaults() *Config { return &Config{settings: map[string]setting{}, lookupEnv: os.LookupEnv} }

// Load reads each site file from the first of dirs that has it. As on a class path, a folder
// that is missing or has none is passed over, but not all may be. With no folders, the result has Hadoop's defaults only.
func Load(dirs ...string) (*Config, error) {
	paths := map[string]string{}
	var barren error
	for _, dir := range dirs {
		found, err := siteFilesIn(dir)
		if errors.Is(err, errNoSite) {
			barren = cmp.Or(barren, err)
		} else if err != nil {
			return nil, err
		}
		for _, name := range found {
			if paths[name] == "" {
				paths[name] = filepath.Join(dir, name)
			}
		}
	}
	if len(paths) == 0 && barren != nil {
		return nil, barren
	}
	c := Defaults()
	c.dirs = slices.Clone(dirs)
	for _, name := range siteFiles {
		if path := paths[name]; path != "" {
			if err := c.AddFile(path); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// LoadFile reads one file, such as XML writes, over Hadoop's defaults.
func LoadFile(path string) (*Config, error) {
	c := Defaults()
	return c, c.AddFile(path)
}

var errNoSite = errors.New("HADOOP_CONF_DIR and YARN_CONF_DIR must name the folder of the cluster's site files")

// HasFiles reports whether dir is a folder in which Load would find something.
func HasFiles(dir string) bool {
	_, err := siteFilesIn(dir)
	return err == nil
}

func siteFilesIn(dir string) ([]string, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("site folder %s: %w; %w", dir, errors.Unwrap(err), errNoSite)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("site folder %s is a file; %w", dir, errNoSite)
	}
	var found []string
	for _, name := range siteFiles {
		// A dangling link is reported, unless it is to MapReduce, which a site may well lack.
		stat := os.Lstat
		if name == "mapred-site.xml" {
			stat = os.Stat
		}
		if _, err := stat(filepath.Join(dir, name)); err == nil {
			found = append(found, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("site folder %s: %w", dir, errors.Unwrap(err))
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("site folder %s has none of %s; %w", dir, strings.Join(siteFiles, ", "), errNoSite)
	}
	return found, nil
}

// AddFile reads one more file over what c holds, except for keys that are
// final or were given to Set. After an error c is unchanged.
func (c *Config) AddFile(path string) error {
	definitions, err := readDefinitions(path, c.dirs)
	if err != nil {
		return err
	}
	c.apply(definitions)
	return nil
}

func (c *Config) apply(definitions []definition) {
	for _, d := range definitions {
		key := currentName(d.name)
		s := c.settings[key]
		if s.final || !d.hasValue && !d.final {
			continue
		}
		if d.hasValue && !s.wasSet() {
			s.value, s.hasValue, s.origin = d.value, true, d.origin
		}
		c.loaded++
		s.final, s.order = d.final, c.loaded
		c.settings[key] = s
	}
}

// Set gives key a value that beats every file's, even a final one.
func (c *Config) Set(key, value string) {
	key = currentName(key)
	c.settings[key] = setting{value: value, hasValue: true, final: c.settings[key].final}
}

// SetFile calls Set with each value of a file, unexpanded.
func (c *Config) SetFile(path string) error {
	file := Defaults()
	file.dirs = c.dirs
	err := file.AddFile(path)
	for key, s := range file.settings {
		if s.hasValue {
			c.Set(key, s.value)
		}
	}
	return err
}

// UseEnv has ${env.X} read env in place of this process's environment.
func (c *Config) UseEnv(env map[string]string) {
	c.lookupEnv = func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	}
}

// Raw returns key's value as it was written, and whether it has one.
func (c *Config) Raw(key string) (string, bool) {
	key = currentName(key)
	if s := c.settings[key]; s.hasValue {
		return s.value, true
	}
	value, ok := defaults[key]
	return value, ok
}

// Get returns key's value with its variables expanded and its blanks kept, or "" if it has none.
func (c *Config) Get(key string) (string, error) {
	raw, _ := c.Raw(key)
	value, ok := expand(raw, c.variable)
	if !ok {
		return "", c.Errorf(key, "needs %d or more ${} substitutions; look for settings that refer to each other", maxSubstitutions)
	}
	return value, nil
}

// Trimmed is Get without the blanks and line ends around the value.
func (c *Config) Trimmed(key string) (string, error) {
	value, err := c.Get(key)
	return trim(value), err
}

// Int reads a decimal number, or a hexadecimal one after 0x.
func (c *Config) Int(key string, def int) (int, error) {
	text, err := c.Trimmed(key)
	if err != nil || text == "" {
		return def, err
	}
	n, ok := ParseInt(text, 0)
	if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(text, "-")), "0x") && !strings.Contains(text, "_") {
		n, err = strconv.ParseInt(text, 0, 0)
		ok = err == nil
	}
	if !ok {
		return def, c.Errorf(key, "is %q, which is not a whole number", text)
	}
	return int(n), nil
}

// Bool reads true or false in any case. As in Hadoop, anything else gives def.
func (c *Config) Bool(key string, def bool) bool {
	text, _ := c.Trimmed(key)
	switch strings.ToLower(text) {
	case "true":
		return true
	case "false":
		return false
	}
	return def
}

// List splits at commas and line ends, trims the items and drops empty ones.
func (c *Config) List(key string) ([]string, error) {
	text, err := c.Get(key)
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = trim(item); item != "" {
			items = append(items, item)
		}
	}
	return items, err
}

// Keys returns those that a file or Set has defined, sorted.
func (c *Config) Keys() []string { return slices.Sorted(maps.Keys(c.settings)) }

// Errorf returns a complaint about key's value, in the form "file:line: key complaint".
func (c *Config) Errorf(key, format string, args ...any) error {
	if origin := c.settings[currentName(key)].origin; origin != "" {
		key = origin + ": " + key
	}
	return fmt.Errorf("%s %w", key, fmt.Errorf(format, args...))
}

// trim is Java's String.trim.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
}
