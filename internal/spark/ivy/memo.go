package ivy

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// memo is the file that holds the answer to one request. It is "" where there can be none.
type memo string

type answer struct {
	Jars []string
	// Stamps are of the jars and of Ivy's own records. The answer holds while they do, so
	// that emptying Ivy's cache has the effect that its users know.
	Stamps map[string]string
}

// steeringVariables are those that Spark's code, Ivy or the JVM under them read.
var steeringVariables = []string{"HOME", "DEFAULT_ARTIFACT_REPOSITORY", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"}

// openEndedPattern matches Ivy settings that read other files, or under which a version's content may change.
var openEndedPattern = regexp.MustCompile(`<\s*(?:include|properties|classpath)\b|changingPattern|checkmodified|force\s*=`)

func memoFor(request Request, dir string) (memo, error) {
	var settings []byte
	if request.SettingsFile != "" {
		var err error
		if settings, err = os.ReadFile(request.SettingsFile); err != nil {
			return "", err
		}
	}
	if dir == "" || openEndedPattern.Match(settings) {
		return "", nil
	}
	request.Env = slices.DeleteFunc(slices.Clone(request.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains(steeringVariables, name)
	})
	return memo(filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(settings, "\x00%q", request))))), nil
}

func (m memo) recall() (jars []string, ok bool) {
	var kept answer
	data, err := os.ReadFile(string(m))
	if err != nil || json.Unmarshal(data, &kept) != nil {
		return nil, false
	}
	now, ok := stampsOf(slices.Collect(maps.Keys(kept.Stamps)))
	return kept.Jars, ok && len(now) > 0 && maps.Equal(now, kept.Stamps)
}

// keep remembers an answer if Ivy's log shows that it cannot change. Failing to only costs time.
func (m memo) keep(jars []string, log string) {
	records, fixed := recordsIn(log)
	stamps, ok := stampsOf(slices.Concat(jars, records))
	if m == "" || !fixed || !ok || os.MkdirAll(filepath.Dir(string(m)), 0o700) != nil {
		return
	}
	data, _ := json.Marshal(answer{jars, stamps}) // strings cannot fail
	// A reader that meets half of it finds no JSON, and asks Ivy.
	_ = os.WriteFile(string(m), data, 0o600)
}

var (
	cachePattern = regexp.MustCompile(`(?m)^Ivy Default Cache set to: (.*)$`)
	foundPattern = regexp.MustCompile(`(?m)^\tfound ([^#\s]+)#(?:[^#;\s]+#)?([^;\s]+);(\S+) in `)
	// Ivy prints the version that it chose for a range, for 1.+ or for latest.release.
	chosenPattern = regexp.MustCompile(`(?m)^\t\[[^] ]+\] \S+#\S+;`)
)

// recordsIn returns the paths of Ivy's records of the modules in its log, and whether all of
// them have fixed versions. A log that is not understood counts as having none that is.
func recordsIn(log string) (records []string, fixed bool) {
	cache, found := cachePattern.FindStringSubmatch(log), foundPattern.FindAllStringSubmatch(log, -1)
	if cache == nil || found == nil || chosenPattern.MatchString(log) {
		return nil, false
	}
	for _, m := range found {
		if strings.Contains(strings.ToUpper(m[3]), "SNAPSHOT") {
			return nil, false
		}
		// A site's settings may keep these elsewhere.
		record := filepath.Join(cache[1], m[1], m[2], "ivy-"+m[3]+".xml")
		if _, err := os.Stat(record); err == nil {
			records = append(records, record)
		}
	}
	return records, true
}

func stampsOf(paths []string) (stamps map[string]string, allThere bool) {
	stamps = map[string]string{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, false
		}
		stamps[path] = fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano())
	}
	return stamps, true
}
