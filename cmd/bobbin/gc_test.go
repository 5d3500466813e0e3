package main

import (
	"strings"
	"testing"
	"time"

	"github.com/bobbin/bobbin/launcher"
)

func TestGCReadsAges(t *testing.T) {
	for text, want := range map[string]time.Duration{"7d": 7 * day, "90m": 90 * time.Minute, "0": 1, "0d": 1} {
		if got, err := collectOptions(false, text, nil); err != nil || got.UnusedFor != want {
			t.Errorf("%q gave %v, %v", text, got.UnusedFor, err)
		}
	}
}

func TestGCRefusesBadFlags(t *testing.T) {
	for arg, want := range map[string]string{
		"--unused-for=7": "such as 7d", "--unused-for=-1h": "such as 7d", "--unused-for=-1d": "such as 7d",
		"--unused-for=": "such as 7d", "--unused-for=999999d": "such as 7d",
		"--conf=stagingDir=/x": "spark.key=value", "--conf=spark.yarn.stagingDir": "spark.key=value",
	} {
		t.Setenv("HADOOP_CONF_DIR", t.TempDir()) // if a flag is let through, there is no cluster to reach
		t.Setenv("SPARK_ENV_LOADED", "1")
		cmd := gcCommand()
		cmd.SilenceUsage, cmd.SilenceErrors = true, true
		cmd.SetArgs([]string{arg})
		if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", arg, err)
		}
	}
}

func TestGCPrintsOneLineForEachLeftover(t *testing.T) {
	var out strings.Builder
	printLeftovers(&out, []launcher.Leftover{
		{Location: "/a\nb", Size: 3 << 19, Reason: "old"},
		{Location: "/c", Size: 7, Reason: "not ours", Kept: true},
		{Location: "/d", Size: 1 << 20, Reason: "ended"},
	}, true)
	const want = `would remove    1.5 MB  /a\nb (old)
kept               7 B  /c (not ours)
would remove    1.0 MB  /d (ended)
would remove    2.5 MB  in all
`
	if out.String() != want {
		t.Errorf("got:\n%s", &out)
	}
}
