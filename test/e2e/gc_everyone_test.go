//go:build integration

package e2e_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/test/support/testenv"
	"github.com/bobbin/bobbin/yarn"
)

func TestOneGCCoversAllUsers(t *testing.T) {
	testenv.Long(t)
	admin, err := filesystem.CurrentUser()
	must(t, err)
	cluster := startDaemons(t, "", 1, "core:hadoop.proxyuser."+admin+".users=bob,carol", "core:hadoop.proxyuser."+admin+".hosts=127.0.0.1")
	must(t, cluster.do("hdfs -mkdir -p /staging/idle", "hdfs -chmod 1777 /staging"))
	s := cluster.site(t)
	s.addDefaults("spark.yarn.stagingDir=/staging")
	as := func(user, steps string) *command { return s.named(user).scripted(steps) }
	cached := func(user string) (count int) {
		for name := range s.snapshot(url.URL{Path: "/staging/" + user}) {
			if strings.HasSuffix(name, "/scripted.jar") {
				count++
			}
		}
		return count
	}
	as("bob", "ready").exits(0)
	as("anon", "ready").exits(0)
	running := as("carol", "ready run=once hold=end")
	running.await("the driver runs", func() bool { return s.runs("once") == 1 })

	s.contains("the dry run", s.bobbin("gc", "--everyone", "--unused-for", "0", "--dry-run").exits(1).stdout(), "would remove", "/staging/bob/.bobbin/cache")
	if cached("bob") != 1 {
		t.Error("the dry run has removed bob's code")
	}
	gc := s.bobbin("gc", "--everyone", "--unused-for", "0").exits(1)
	s.contains("the error", gc.stderr(), "anon", "hadoop.proxyuser."+admin)
	if strings.Contains(gc.stderr(), "idle") {
		t.Error("gc has tried to act as a user who has never run Bobbin")
	}
	if bob, anon, carol := cached("bob"), cached("anon"), cached("carol"); bob != 0 || anon != 1 || carol != 1 {
		t.Errorf("the caches hold the job %d, %d and %d times; want bob's gone, and those of the refused user and of the running job kept", bob, anon, carol)
	}
	s.release("end")
	running.exits(0).application().endsAs(yarn.StatusSucceeded)
	if again := as("bob", "ready").exits(0); strings.Contains(again.stderr(), "warning") || cached("bob") != 1 {
		t.Error("bob's cache does not work after the collection")
	}
	must(t, cluster.do("hdfs -rm -r /staging/anon"))
	s.bobbin("gc", "--everyone").exits(0)
}
