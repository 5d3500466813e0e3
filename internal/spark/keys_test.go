package spark

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var quotedKeyPattern = regexp.MustCompile("`(spark\\.[^`]+?)\\*?`")

// documentedKeys returns the keys in the first column of the tables of docs/settings.md, each with its heading.
func documentedKeys(t *testing.T) map[string]string {
	t.Helper()
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	keys, heading := map[string]string{}, ""
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "#") {
			heading = strings.Trim(line, "# \n")
		} else if strings.HasPrefix(line, "| `spark.") {
			for _, m := range quotedKeyPattern.FindAllStringSubmatch(strings.Split(line, "|")[1], -1) {
				if keys[m[1]] != "" {
					t.Errorf("docs/settings.md lists %s twice", m[1])
				}
				keys[m[1]] = heading
			}
		}
	}
	return keys
}

func TestDocsListTheKeysOfTheCode(t *testing.T) {
	headings := map[treatment]string{
		honoured: "Honoured", handedOver: "Handed to Spark",
		warned: "Declined with a warning", warnedInClientMode: "Declined with a warning", refused: "Refused",
	}
	documented := documentedKeys(t)
	check := func(key, heading string) {
		if documented[key] != heading {
			t.Errorf("docs/settings.md has %s under %q, and the code puts it under %q", key, documented[key], heading)
		}
		delete(documented, key)
	}
	for _, key := range ownKeys {
		check(key, "Bobbin's own")
	}
	for _, group := range yarnKeys {
		for _, name := range group.names {
			check(yarnPrefix+name, headings[group.treatment])
		}
	}
	for key := range documented {
		t.Errorf("docs/settings.md lists %s, which keys.go lacks", key)
	}
}

// keysInSources returns the keys that stand as whole strings in the product's Go and Java, outside keys.go.
func keysInSources(t *testing.T) map[string]bool {
	t.Helper()
	pattern := regexp.MustCompile(`"(?:-D)?(spark\.(?:yarn|bobbin)\.[\w.-]*\w)=?"`)
	keys := map[string]bool{}
	for _, dir := range []string{".", "../../bridge/src", "../../launcher", "../../cmd"} {
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			isSource := slices.Contains([]string{".go", ".java"}, filepath.Ext(path)) && !strings.Contains(path, "testdata")
			if err != nil || !isSource || strings.HasSuffix(path, "_test.go") || entry.Name() == "keys.go" {
				return err
			}
			text, err := os.ReadFile(path)
			for _, m := range pattern.FindAllSubmatch(text, -1) {
				keys[string(m[1])] = true
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return keys
}

func TestHonouredKeysAreTheOnesThatTheCodeReads(t *testing.T) {
	read := keysInSources(t)
	for key := range read {
		switch group, known := groupOf(key); {
		case !known && !slices.Contains(ownKeys, key):
			t.Errorf("the code reads %s; add it to keys.go and docs/settings.md", key)
		case group.treatment == warned || group.treatment == warnedInClientMode || group.treatment == refused:
			t.Errorf("the code reads %s; list it as honoured in keys.go and docs/settings.md", key)
		}
	}
	for _, group := range yarnKeys {
		for _, name := range group.names {
			if group.treatment == honoured && !strings.HasSuffix(name, ".") && !read[yarnPrefix+name] {
				t.Errorf("%s is listed as honoured, but nothing reads it", yarnPrefix+name)
			}
		}
	}
}

func TestKeysThatAreNotHonouredAreNeverSilent(t *testing.T) {
	g := newGateway(t)
	for _, group := range yarnKeys {
		for _, name := range group.names {
			key := yarnPrefix + name
			if strings.HasSuffix(key, ".") {
				key += "x"
			}
			job, err := g.tryClient(key + "=1")
			_, isHandover := errors.AsType[*HandoverError](err)
			var ok bool
			switch group.treatment {
			case honoured:
				ok = !isHandover && (err != nil || len(job.warnings) == 0)
			case handedOver:
				ok = isHandover && strings.Contains(err.Error(), key)
			case warned, warnedInClientMode:
				ok = err == nil && len(job.warnings) == 1 && strings.Contains(job.warnings[0], key)
			case refused:
				ok = err != nil && !isHandover && strings.Contains(err.Error(), key)
			}
			if !ok {
				t.Errorf("%s is not treated as listed: error %v", key, err)
			}
		}
	}
}

func TestMistypedKeys(t *testing.T) {
	g := newGateway(t)
	for key, want := range map[string]string{
		"spark.bobbin.killonexit":  "did you mean spark.bobbin.killOnExit?",
		"spark.bobbin.kye":         "did you mean spark.bobbin.key?",
		"spark.Bobbin.amMemory":    "did you mean spark.bobbin.amMemory?",
		"spark.bobbin.start-timeo": "did you mean spark.bobbin.startTimeout?",
		"spark.bobbin.whatever":    "which are spark.bobbin.amDir, ",
	} {
		g.refuses("--conf "+key+"=1 app.jar", key, want)
	}
	g.refuses("--conf spark.bobbin.kye=1 -c spark.yarn.am.tokenConfRegex=x app.jar", "did you mean")

	for key, want := range map[string]string{
		"spark.yarn.qeueu":                "did you mean spark.yarn.queue?",
		"spark.yarn.maxappattempts":       "did you mean spark.yarn.maxAppAttempts?",
		"spark.yarn.maxAttempts":          "did you mean spark.yarn.maxAppAttempts?",
		"spark.yarn.appmasterEnv.My_Name": "did you mean spark.yarn.appMasterEnv.My_Name?",
		"spark.yarn.executorEnv.X":        "did you mean spark.executorEnv.X?",
		"spark.yarn.executor.memory":      "did you mean spark.executor.memory?",
		"spark.yran.queue":                "did you mean spark.yarn.queue?",
		"spark.bobin.key":                 "did you mean spark.bobbin.key?",
		"spark.yarn.site.costCentre":      "the driver gets it as it is",
		"spark.sql.shuffle.partitions":    "",
		"spark.app.id":                    "",
		"spark.my.queue":                  "",
	} {
		job := g.job("--conf " + key + "=1 app.jar")
		if got := strings.Join(job.warnings, "\n"); !strings.HasSuffix(got, want) || (got == "") != (want == "") || job.settings[key] != "1" {
			t.Errorf("%s is %q, with the warnings %q; want it kept, and %q", key, job.settings[key], got, want)
		}
	}
}
