package ivy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

// standIn returns a request whose java prints log and answers with dir/a.jar, and a count of its runs.
func standIn(t *testing.T, dir, log string) (Request, func() int) {
	write(t, filepath.Join(dir, "a.jar"), "jar")
	write(t, filepath.Join(dir, "cache/org/a/ivy-1.0.xml"), "record")
	write(t, filepath.Join(dir, "log"), "Ivy Default Cache set to: "+dir+"/cache\n"+log)
	java := write(t, filepath.Join(dir, "java"), fmt.Sprintf("#!/bin/bash\ncd %q; printf x >>runs; cat log; printf %%s \"$PWD/a.jar\" >\"${!#}/jars\"\n", dir))
	request := Request{Packages: "org:a:1.0", Java: java, SettingsFile: write(t, filepath.Join(dir, "settings.xml"), "<ivysettings/>")}
	return request, func() int {
		runs, _ := os.ReadFile(filepath.Join(dir, "runs"))
		return len(runs)
	}
}

const foundOne = "\tfound org#a;1.0 in central\n\t[SUCCESSFUL ] org#a;1.0!a.jar (4ms)\n"

func TestWhenIvyRunsAgain(t *testing.T) {
	for name, test := range map[string]struct {
		log    string
		change func(dir string, r *Request)
		again  bool
	}{
		"nothing changes":       {log: foundOne},
		"an unrelated variable": {foundOne, func(_ string, r *Request) { r.Env = []string{"TASK_ID=2"} }, false},
		"a snapshot":            {log: foundOne + "\tfound org#b;2-SNAPSHOT in central\n", again: true},
		"a range":               {log: foundOne + "\t[1.0] org#a;[1.0,)\n", again: true},
		"a log of another form": {log: "resolved org:a:1.0\n", again: true},
		"packages":              {foundOne, func(_ string, r *Request) { r.Packages += ",org:b:1" }, true},
		"exclusions":            {foundOne, func(_ string, r *Request) { r.Excludes = "org:b" }, true},
		"repositories":          {foundOne, func(_ string, r *Request) { r.Repositories = "file:/r" }, true},
		"Ivy's folder":          {foundOne, func(_ string, r *Request) { r.Dir = "/ivy" }, true},
		"Spark":                 {foundOne, func(_ string, r *Request) { r.ClassPath = []string{"spark.jar"} }, true},
		"options":               {foundOne, func(_ string, r *Request) { r.Options = []string{"-Divy.home=/ivy"} }, true},
		"the default source":    {foundOne, func(_ string, r *Request) { r.Env = []string{"DEFAULT_ARTIFACT_REPOSITORY=file:/r"} }, true},
		"the settings' text":    {foundOne, func(_ string, r *Request) { write(t, r.SettingsFile, "<ivysettings />") }, true},
		"the jar":               {foundOne, func(dir string, _ *Request) { write(t, dir+"/a.jar", "longer") }, true},
		"Ivy's cache":           {foundOne, func(dir string, _ *Request) { must(t, os.RemoveAll(dir+"/cache")) }, true},
		"a torn memo": {foundOne, func(dir string, _ *Request) {
			memos, _ := filepath.Glob(dir + "/memo/*")
			must(t, os.Truncate(memos[0], 10))
		}, true},
	} {
		dir := t.TempDir()
		request, runs := standIn(t, dir, test.log)
		for range 2 {
			if jars, err := Resolve(t.Context(), request, dir+"/memo"); err != nil || fmt.Sprint(jars) != "["+dir+"/a.jar]" {
				t.Fatalf("%s: got %q, %v", name, jars, err)
			}
			if test.change != nil {
				test.change(dir, &request)
				test.change = nil
			}
		}
		if (runs() == 2) != test.again {
			t.Errorf("%s: Ivy ran %d times", name, runs())
		}
	}
}

func TestSettingsThatLeadElsewhereAreNotRemembered(t *testing.T) {
	dir := t.TempDir()
	request, runs := standIn(t, dir, foundOne)
	write(t, request.SettingsFile, `<ivysettings><include file="more.xml"/></ivysettings>`)
	for range 2 {
		_, err := Resolve(t.Context(), request, dir+"/memo")
		must(t, err)
	}
	if runs() != 2 {
		t.Errorf("Ivy ran %d times, want 2", runs())
	}
}

func TestAJVMThatDoesNotStart(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir+"/tmp")
	must(t, os.Mkdir(dir+"/tmp", 0o700))
	_, err := Resolve(t.Context(), Request{Java: write(t, dir+"/java", "#!/bin/sh\necho Unrecognized option >&2; exit 1")}, "")
	if left, _ := os.ReadDir(dir + "/tmp"); err == nil || !strings.Contains(err.Error(), "Unrecognized option") || len(left) > 0 {
		t.Errorf("got %v, which left %v", err, left)
	}
}
