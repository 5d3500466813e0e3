package main

import (
	"os"
	"slices"
	"testing"

	"github.com/bobbin/bobbin/jobfile"
)

func TestAFileThatIsNamedButNotShippedIsNoticed(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"task.py", "shipped.csv"} {
		if err := os.WriteFile(name, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	job := jobfile.Job{Roles: make([]jobfile.Role, 1)}
	job.Files = []jobfile.File{{Name: "shipped.csv"}}
	job.Roles[0].Command = []string{"python3", "./task.py", "./shipped.csv", "out.csv", ".", "", "/bin/sh"}
	if got := leftBehind(job); !slices.Equal(got, []string{"task.py"}) {
		t.Errorf("got %q", got)
	}
}
