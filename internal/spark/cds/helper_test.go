package cds

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/test/support/sparktest"
)

func TestAHelpersArchiveIsMadeFromItsOwnRun(t *testing.T) {
	g := sparktest.New(t)
	_, installed := unmadeArchive(g)
	g.Touch("conf/log4j2.properties", "site/workers", "site/shellprofile.d/a", "lib/connector.jar", "classes/org/Seen.class", "late.jar")
	h := Helper{
		Release: installed, Java: g.Path("jdk/bin/java"), JobsEntries: []string{"app.jar"},
		ClassPath: strings.Split(g.Expand("@/conf:@/spark/jars/*:@/site:@/lib/*:@/classes:@/late.jar"), ":"),
		Purpose:   "s3a", Bridge: g.Path("run/bridge.jar"),
	}
	launch := func(h Helper) string {
		options, classPath, _ := h.Launch()
		return strings.Join(append(options, strings.Join(classPath, ":")), " ")
	}
	const rest = "@/site:@/lib/*:@/classes:@/late.jar:app.jar"
	const plain = "@/run/bridge.jar:@/conf:@/spark/jars/*:" + rest
	const listing = "-XX:DumpLoadedClassList=@/run/classes.list " + plain
	g.Equal("with no trainer", launch(h), plain)
	h.Trainer = "true"
	g.Equal("the first run", launch(h), listing)

	_, _, succeeded := h.Launch()
	g.Write("run/classes.list", "org/Seen id: 1\norg/CutSh")
	succeeded()
	dirs, _ := filepath.Glob(g.Path("cache/bobbin/helper-classes/*"))
	if len(dirs) != 1 {
		t.Fatalf("the archives' folders are %q", dirs)
	}
	g.Must(TrainHere(t.Context(), dirs[0]))
	if calls := g.ContentOf("java.calls"); strings.Count(calls, "\n") != 1 || !strings.HasSuffix(calls, "/lib/connector.jar\n") {
		t.Errorf("the training is to run no job, and dump the jars before the folder of classes, but ran:\n%s", calls)
	}
	g.Holds(launch(h), "-XX:SharedArchiveFile="+dirs[0], " @/conf/__bobbin_none__/..:"+dirs[0]+"/bobbin-bridge.jar:", ".jar:@/site/__bobbin_none__/..:@/lib/connector.jar:@/conf:"+rest)

	other := h
	other.Purpose = "gs"
	g.Equal("another purpose", launch(other), listing)
	other.Options = []string{"-Xshare:off"}
	g.Equal("an option of the user's", launch(other), plain)
	g.Touch("conf/org/Seen.class")
	g.Equal("a class in front", launch(h), plain)
}

func TestAnEntryThatClimbsOutOfALinkMeansWhatTheJVMOpens(t *testing.T) {
	g := sparktest.New(t)
	_, installed := unmadeArchive(g)
	g.Touch("parcel/hadoop/README", "parcel/lib/right.jar", "parcel/more/first.jar", "parcel/spark/jars/other.jar", "lib/wrong.jar")
	g.Must(os.Symlink(g.Path("parcel/hadoop"), g.Path("hadoop")))

	_, jars := withLaterJars(nil, []string{g.Expand("@/hadoop/../lib/*")})
	g.Equal("the jars after Spark's", jars, "[@/parcel/lib/right.jar]")
	for _, classPath := range []string{"@/hadoop/../more/*:@/spark/jars/*", "@/hadoop/../spark/jars/*"} {
		_, _, _, ok := splitClassPath(strings.Split(g.Expand(classPath), ":"), installed.Jars)
		g.Equal("Spark's jars come first in "+classPath, ok, "false")
	}
}
