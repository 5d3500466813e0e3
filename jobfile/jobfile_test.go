package jobfile

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const everything = `version: 1
name: nächtlich
queue: root.etl
tags: [a, b]
attempts: 2
staging_dir: hdfs:///staging
viewers: {users: [bob], groups: ops}
am_ports: 7100-7199
gang_deadline: 90s
ready_timeout: 1h
files: [./task.py, "../a#1.txt#conf/a.txt"]
env: {PYTHON: 3.10, QUIET: no, EMPTY: "", HOME_SIGN: ~}
driver:
  command: [python3, task.py, 007]
  memory: 1.5 GiB
roles:
  store: &store
    command: |
      echo "$BOBBIN_RANK"
      ./serve
    service: yes
    gang: false
    archives: https://example.org/env.tgz?v=1
  cache:
    <<: *store
    service: false
    count: 0
  a-worker:
    command: [./work]
    count: 010
    memory: 256m
    cores: 2
    gpus: 1
    label: gpu
    image: library/python:3.12
    restarts: 3
    after: store
    env: {A: b}
`

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	store := Program{
		Command: []string{"/bin/sh", "-c", "echo \"$BOBBIN_RANK\"\n./serve\n"},
		Setup:   Setup{Archives: []File{{"https://example.org/env.tgz?v=1", "env.tgz"}}},
	}
	want := Job{
		Name: "nächtlich", Queue: "root.etl", Tags: []string{"a", "b"}, Attempts: 2, StagingDir: "hdfs:///staging",
		Viewers: Viewers{Users: []string{"bob"}, Groups: []string{"ops"}}, AMPorts: "7100-7199", GangDeadline: 90 * time.Second,
		ReadyTimeout: time.Hour,
		Setup: Setup{
			Files: []File{{dir + "/task.py", "task.py"}, {dir + "/../a#1.txt", "conf/a.txt"}},
			Env:   map[string]string{"PYTHON": "3.10", "QUIET": "no", "EMPTY": "", "HOME_SIGN": "~"},
		},
		Driver: &Program{Command: []string{"python3", "task.py", "007"}, MemoryMB: 1536},
		Roles: []Role{
			{Name: "store", Program: store, Count: 1, Service: true, OutsideGang: true},
			{Name: "cache", Program: store, OutsideGang: true},
			{
				Name: "a-worker", Count: 10, GPUs: 1, Restarts: 3, After: []string{"store"},
				Program: Program{Command: []string{"./work"}, MemoryMB: 256, Cores: 2, Label: "gpu", Image: "library/python:3.12", Setup: Setup{Env: map[string]string{"A": "b"}}},
			},
		},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everything)
	if err != nil {
		t.Fatal(err)
	}
	for form, text := range map[string]string{
		"plain":        everything,
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(everything, "\n", "\r\n"),
		"UTF-16":       utf16,
		"markers":      "# A job.\n---\n" + everything + "---\n",
	} {
		name := filepath.Join(dir, "job.yaml")
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Load(name); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v\nwant %+v", form, got, err, want)
		}
	}
}

const role = "roles:\n  w:\n    command: x\n"

var refusals = []struct{ text, want string }{
	{"# nothing\n", "job.yaml:1: the file is empty"},
	{"name: x\n", "job.yaml:1: the job has nothing to run"},
	{"- a\n", "job.yaml:1: expected lines of the form key: value, found a list"},
	{role + "\tcount: 1\n", "not valid YAML"},
	{role + "---\nname: x\n", "job.yaml:4: a second document"},
	{"novelty: 1\nversion: 2\n", "job.yaml:2: version: the file has format 2"},
	{"version: one\n", "job.yaml:1: version: \"one\" is not a format"},
	{role + "    memroy: 1g\n", `job.yaml:4: roles.w: unknown key "memroy"; did you mean memory?`},
	{role + "    instances: 1\n", "did you mean count?"},
	{role + "count: 1\n", `job.yaml:4: unknown key "count"; choose from am_ports, `},
	{role + "    command: y\n", "job.yaml:4: roles.w.command: the key is on line 3 already"},
	{role + "  w: {command: y}\n", "job.yaml:4: roles.w: the key is on line 2 already"},
	{role + "  W: {command: y}\n", "job.yaml:4: roles.W: this role and w would share the variable BOBBIN_PEERS_W"},
	{role + "  driver: {command: y}\n", "job.yaml:4: roles.driver: the name is kept"},
	{role + "  a.b: {command: y}\n", `job.yaml:4: roles.a.b: "a.b" will not do`},
	{role + "  v:\n    count: 2\n", "job.yaml:4: roles.v.command: a command is needed"},
	{role + "    count: 1.5\n", "job.yaml:4: roles.w.count: expected a whole number from 0 up"},
	{role + "    count: 9999999999\n", "job.yaml:4: roles.w.count: 9999999999 is out of range"},
	{role + "    count:\n", "job.yaml:4: roles.w.count: there is no value"},
	{role + "    count: 0\n", "job.yaml:1: roles: the job would end at once"},
	{role + "    service: true\n", "the job would end at once"},
	{role + "    cores: 0\n", "from 1 up"},
	{role + "    memory: 512\n", `job.yaml:4: roles.w.memory: "512" is not a size`},
	{role + "    memory: 0g\n", "out of range"},
	{role + "    gang: maybe\n", "expected true or false"},
	{role + "    label: a && b\n", "one node label"},
	{role + "    image: -v /\n", "a Docker image"},
	{role + "    after: w\n", "job.yaml:4: roles.w.after: the start order goes round: w after w"},
	{role + "    after: v\n  v: {command: y, after: w}\n", "job.yaml:5: roles.v.after: the start order goes round: w after v after w"},
	{role + "    after: stor\n  store: {command: y}\n", `there is no role "stor"; did you mean store?`},
	{role + "env: [A=b]\n", "job.yaml:4: env: expected lines"},
	{role + "env:\n  A-B: c\n", "job.yaml:5: env.A-B:"},
	{role + "env: {BOBBIN_RANK: 1}\n", "sets this variable itself"},
	{role + "env: {A: \"\\0\"}\n", "zero byte"},
	{role + "env: {A: !secret b}\n", "no tags such as !secret"},
	{role + "    files: b/x\nfiles: a/x\n", "job.yaml:4: roles.w.files: /d/b/x as x collides with /d/a/x as x"},
	{role + "files: a#x/y\narchives: b#x\n", "job.yaml:5: archives: /d/b as x collides"},
	{role + "files: a#../x\n", "not a plain path"},
	{role + "files: a$b\n", "YARN cannot ship"},
	{role + "files: tmp\n", "taken in every container"},
	{role + "gang_deadline: 60\n", "a time with a unit"},
	{role + "gang_deadline: 5ms\n", "too short"},
	{role + "am_ports: 9-1\n", "not a port or a range"},
	{role + "tags: a,b\n", "write several as [a, b]"},
	{role + "viewers: {users: a b}\n", "no blanks or commas"},
	{role + "name: \"a\\nb\"\n", "not one line"},
	{"roles:\n  w: &w\n    <<: [*w, *w]\n", "check that no alias includes itself"},
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals {
		_, err := Parse([]byte(c.text), "job.yaml", "/d")
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want one line with %q", c.text, err, c.want)
		}
	}
}

func TestJobMadeInGo(t *testing.T) {
	job := Job{Roles: []Role{{Name: "w", Count: -1, Program: Program{Setup: Setup{Files: []File{{"a", "a"}}}}}}}
	want := "roles.w.command: a command is needed, such as [python3, task.py]\n" +
		"roles.w.files: \"a\" is neither an absolute path nor a URL\n" +
		"roles.w.count: -1 is out of range; give 0 to 2147483647"
	if err := job.Validate(); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	job.Driver = &Program{Cores: 3}
	full := job.WithDefaults()
	if full.Roles[0].MemoryMB != DefaultMemoryMB || full.Driver.Cores != 3 || full.GangDeadline != DefaultGangDeadline {
		t.Errorf("with defaults: %+v", full)
	}
	if job.Roles[0].MemoryMB != 0 || job.Driver.MemoryMB != 0 {
		t.Errorf("the original changed: %+v", job)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(everything))
	for _, c := range refusals {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		job, err := Parse(text, "job.yaml", "/d")
		if err != nil {
			if !strings.HasPrefix(err.Error(), "job.yaml:") || strings.HasPrefix(err.Error(), "job.yaml:0") {
				t.Fatalf("the error has no place: %v", err)
			}
		} else if err := job.WithDefaults().Validate(); err != nil {
			t.Fatalf("accepted an invalid job: %v", err)
		}
	})
}
