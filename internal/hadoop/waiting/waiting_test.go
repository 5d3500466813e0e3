package waiting

import (
	"strings"
	"testing"

	"github.com/bobbin/bobbin/internal/hadoop/web"
)

type size = web.Size

// roomy is an application that wants one executor, with nothing in its way.
func roomy() Facts {
	shares := func(maxMB int64) map[string]web.Share {
		return map[string]web.Share{"": {Used: size{MB: 1024, Cores: 1}, Max: size{MB: maxMB, Cores: 8}}}
	}
	leaf := web.Queue{Path: "root.team.etl", Shares: shares(8192), Users: map[string]web.Share{"ann": shares(4096)[""]}}
	return Facts{
		User: "ann", Queue: "etl", Asks: []web.Ask{{Size: size{MB: 2048, Cores: 1}, Count: 1}},
		Nodes: []web.Node{{Host: "a", State: "RUNNING", Used: size{MB: 1024, Cores: 1}, Free: size{MB: 15360, Cores: 7}}},
		Root: web.Queue{Path: "root", Shares: shares(16384), Children: []web.Queue{
			{Path: "root.team", Shares: shares(12288), Children: []web.Queue{leaf}},
		}},
	}
}

func team(f *Facts) *web.Queue { return &f.Root.Children[0] }
func etl(f *Facts) *web.Queue  { return &team(f).Children[0] }

func use(shares map[string]web.Share, key string, megabytes int64) {
	share := shares[key]
	share.Used.MB = megabytes
	shares[key] = share
}

// lend adds a large node whose label is not exclusive.
func lend(f *Facts, freeMB int64) {
	f.SharedLabels = []string{"spot"}
	f.Nodes = append(f.Nodes, web.Node{Host: "b", State: "RUNNING", Labels: f.SharedLabels, Used: size{MB: 32768 - freeMB}, Free: size{MB: freeMB}})
}

func notActivated(reason string) func(*Facts) {
	return func(f *Facts) {
		f.ForMaster = true
		f.Diagnostics = "[Mon Jan 01 00:00:00 +0000 2024] Application is added to the scheduler and is not yet activated. " + reason
	}
}

const details = "  Details : AM Partition = <DEFAULT_PARTITION>; AM Resource Request = <memory:960, vCores:1>; " +
	"Queue Resource Limit for AM = <memory:448, vCores:1>; User AM Resource Limit of the queue = <memory:192, vCores:1>; " +
	"Queue AM Resource Usage = <memory:960, vCores:1>; "

func TestReason(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*Facts)
		want   string
	}{
		"nothing":                {func(*Facts) {}, ""},
		"nothing is known":       {func(f *Facts) { f.Nodes, f.Root = nil, web.Queue{} }, ""},
		"queue has just room":    {func(f *Facts) { use(etl(f).Shares, "", 6144) }, ""},
		"user just at the limit": {func(f *Facts) { use(etl(f).Users, "ann", 4096) }, ""},
		"cores do not count":     {func(f *Facts) { f.Nodes[0].Used.Cores, f.Nodes[0].Free.Cores = 11, -3 }, ""},

		"queue's AM share": {notActivated("Queue's AM resource limit exceeded." + details), "queue etl is taken: its ApplicationMasters may hold 448 MB in all, and this one needs 960 MB"},
		"user's AM share":  {notActivated("User's AM resource limit exceeded." + details), "user ann in queue etl is taken: one user's ApplicationMasters may hold 192 MB"},
		"Fair AM share":    {notActivated(" (Resource request: <memory:1024, vCores:1> exceeds maximum AM resource allowed)."), "no room for this ApplicationMaster's 1024 MB"},
		"too many at once": {func(f *Facts) { f.ForMaster, etl(f).Active, etl(f).MaxActive = true, 5, 5 }, "root.team.etl runs at most 5"},
		"another scheduler": {
			func(f *Facts) { notActivated("It is\nraining." + details)(f); f.Root = web.Queue{} },
			"the scheduler says: Application is added to the scheduler and is not yet activated. It is raining.$",
		},

		"no node": {func(f *Facts) { f.Nodes = []web.Node{} }, "no usable node: no NodeManager has registered"},
		"sick nodes": {
			func(f *Facts) {
				f.Nodes = []web.Node{{Host: "b", State: "UNHEALTHY", Health: "disk\nfull"}, {State: "LOST"}, {State: "LOST"}}
			},
			"no usable node: 2 lost, 1 unhealthy (b: disk full)",
		},
		"no such label":   {func(f *Facts) { f.Asks[0].Label = "gpu" }, `an executor needs a node with the label "gpu", and none of the 1 usable`},
		"all have labels": {func(f *Facts) { f.Nodes[0].Labels = []string{"gpu"} }, "needs a node without a label"},
		"all excluded":    {func(f *Facts) { f.Excluded = []string{"a"} }, "excluded each of the 1 nodes"},
		"too much memory": {func(f *Facts) { f.Asks[0].Size.MB = 20000 }, "no node is big enough: an executor needs 20000 MB, and the largest has 16384 MB"},
		"too many cores":  {func(f *Facts) { f.Asks[0].Size.Cores = 9 }, "needs 2048 MB and 9 cores, and the largest has 16384 MB and 8 cores"},

		"small queue": {func(f *Facts) { f.Asks[0].Size.MB = 9000 }, "root.team.etl is too small: it may hold 8192 MB"},
		"full queue":  {func(f *Facts) { use(etl(f).Shares, "", 6145) }, "root.team.etl is at its maximum of 8192 MB, with no room for the 2048 MB"},
		"full parent": {func(f *Facts) { use(team(f).Shares, "", 12000) }, "queue root.team is at its maximum of 12288 MB"},
		"user limit":  {func(f *Facts) { use(etl(f).Users, "ann", 4097) }, "user ann has reached the limit of 4096 MB"},
		"full cluster": {
			func(f *Facts) { use(f.Root.Shares, "", 16000); f.Nodes[0].Used.MB, f.Nodes[0].Free.MB = 16000, 384 },
			"the cluster is full: an executor needs 2048 MB",
		},
		"no free core": {
			func(f *Facts) { etl(f).CountsCores, f.Nodes[0].Used.Cores, f.Nodes[0].Free.Cores = true, 8, 0 },
			"the cluster is full: an executor needs 2048 MB and 1 core,",
		},
		"no share of the label": {
			func(f *Facts) { f.Asks[0].Label, f.Nodes[0].Labels, etl(f).NeedsShare = "gpu", []string{"gpu"}, true },
			`queue root.team.etl has no share of the nodes with the label "gpu"`,
		},
		"only nodes to borrow":      {func(f *Facts) { lend(f, 4096); f.Nodes = f.Nodes[1:] }, ""},
		"a master may not borrow":   {func(f *Facts) { lend(f, 4096); f.Nodes, f.ForMaster = f.Nodes[1:], true }, "needs a node without a label"},
		"borrowing passes a limit":  {func(f *Facts) { lend(f, 4096); use(etl(f).Shares, "", 8192) }, ""},
		"nothing is left to borrow": {func(f *Facts) { lend(f, 0); use(etl(f).Shares, "", 8192) }, "could be borrowed are full, and queue root.team.etl is at its maximum"},
		"only a lent node is large": {func(f *Facts) { lend(f, 0); f.Asks[0].Size.MB = 20000 }, "the cluster is full"},
		"a gang fits by borrowing":  {func(f *Facts) { lend(f, 4096); f.Gang.Roles = []GangRole{{Count: 12, Size: f.Asks[0].Size}} }, ""},
		"second profile":            {func(f *Facts) { f.Asks = append(f.Asks, web.Ask{Size: size{MB: 9000, Cores: 1}}) }, "needs 9000 MB"},
	} {
		facts := roomy()
		test.change(&facts)
		if got := Reason(facts); (got == "") != (test.want == "") || !strings.Contains(got+"$", test.want) || strings.Contains(got, "\n") {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestReasonOutlastsChangesInUse(t *testing.T) {
	facts := roomy()
	use(etl(&facts).Shares, "", 7000)
	before := Reason(facts)
	use(etl(&facts).Shares, "", 8000)
	facts.Asks[0].Count++
	if after := Reason(facts); after != before || before == "" {
		t.Errorf("%q became %q", before, after)
	}
}
