package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/internal/follow/logarchive"
	"github.com/bobbin/bobbin/internal/hadoop/waiting"
	"github.com/bobbin/bobbin/internal/hadoop/web"
	"github.com/bobbin/bobbin/internal/session"
	"github.com/bobbin/bobbin/internal/store/filesystem"
	"github.com/bobbin/bobbin/internal/store/staging"
	"github.com/bobbin/bobbin/internal/submit"
	"github.com/bobbin/bobbin/login"
	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/yarn"
)

// SiteChecks are the checks of a cluster. They submit nothing, and remove the one small file that they write.
func SiteChecks(pool *session.Pool, readSite func(context.Context) (application.Site, error)) []Check {
	d := &doctor{pool: pool, readSite: readSite}
	hasSite, hasManager := func() bool { return d.site != nil }, func() bool { return d.rm != nil }
	loggedIn := func() bool { return d.session != nil }
	return []Check{
		{Subject: "site files", Run: d.checkSite},
		{Subject: "AM binaries", Ready: hasSite, Run: d.checkBinaries},
		{Subject: "credentials", Ready: hasSite, Run: d.checkCredentials},
		{Subject: "ResourceManager", Ready: loggedIn, Run: d.checkManager},
		{Subject: "web service", Ready: hasManager, Run: d.checkWeb},
		{Subject: "queue", Ready: hasManager, Run: d.checkQueue},
		{Subject: "nodes", Ready: hasManager, Run: d.checkNodes},
		{Subject: "staging", Ready: loggedIn, Run: d.checkStaging},
		{Subject: "cache", Ready: func() bool { return d.staged }, Run: d.checkCache},
		{Subject: "logs", Ready: hasSite, Run: d.checkLogs},
	}
}

// doctor holds what earlier checks have found for later ones.
type doctor struct {
	pool     *session.Pool
	readSite func(context.Context) (application.Site, error)

	site    *application.Site
	session *session.Session
	userDir url.URL
	staged  bool

	rm *rmclient.Client
	// unusedID names the trial's staging folder, so that gc knows it if we are killed.
	unusedID yarn.ApplicationID
	// web is nil if the ResourceManager's web service does not answer.
	web  *web.Client
	root web.Queue
}

func (d *doctor) checkSite(ctx context.Context) (Health, string) {
	site, err := d.readSite(ctx)
	if err != nil {
		return Broken, err.Error()
	}
	// Until checkCredentials has logged in, the local name will do to tell the file system.
	user, err := session.LocalUser(site.Env)
	if err != nil {
		return Broken, err.Error()
	}
	fileSystems := filesystem.NewSet(site.Hadoop, filesystem.Options{Login: login.Named(user), MaxWait: session.QuickWait})
	defer func() { _ = fileSystems.Close() }()
	if d.userDir, err = (&session.Session{Site: site, User: user, FileSystems: fileSystems}).UserDir(ctx); err != nil {
		return Broken, err.Error()
	}
	d.site = &site
	return Healthy, "in " + strings.Join(site.Dirs, " and ")
}

func (d *doctor) checkBinaries(context.Context) (Health, string) {
	paths, err := submit.FindAMs(*d.site, d.userDir)
	if err != nil {
		return Broken, err.Error()
	}
	return Healthy, strings.Join(paths, " and ")
}

func (d *doctor) checkCredentials(ctx context.Context) (Health, string) {
	acting, err := d.pool.Open(*d.site, session.QuickWait)
	if failure, ok := errors.AsType[*login.Error](err); ok && failure.Unsupported {
		return Impaired, fmt.Sprintf("%v; until then jobs go to Spark's own spark-submit", err)
	} else if err != nil {
		return Broken, err.Error()
	}
	if d.userDir, err = acting.UserDir(ctx); err != nil {
		return Broken, err.Error()
	}
	d.session = acting
	if _, err := d.session.TokenFile(); err != nil {
		return Broken, err.Error()
	}
	if d.session.UsesKerberos() {
		return Healthy, fmt.Sprintf("you are %v, whom the cluster knows as %s", d.session.Login, d.session.User)
	}
	return Healthy, fmt.Sprintf("the cluster asks for none, and takes you for %s", d.session.User)
}

func (d *doctor) checkManager(ctx context.Context) (Health, string) {
	rm, err := d.session.RM()
	if err != nil {
		return Broken, err.Error()
	}
	ctx, cancel := context.WithTimeout(ctx, session.QuickWait)
	defer cancel()
	id, largest, err := rm.NewApplication(ctx)
	if err != nil {
		return Broken, err.Error()
	}
	d.rm, d.unusedID = rm, id
	return Healthy, fmt.Sprintf("it answers, and its largest container has %d MB and %d cores", largest.MemoryMB, largest.VCores)
}

func (d *doctor) checkWeb(ctx context.Context) (Health, string) {
	web, err := d.session.Web()
	if err == nil {
		d.root, err = web.Queues(ctx)
	}
	if err != nil {
		return Impaired, fmt.Sprintf("%v; `bobbin logs` and the reasons for waiting need it: check yarn.resourcemanager.webapp.address and the firewall", err)
	}
	d.web = &web
	return Healthy, "it answers"
}

func (d *doctor) checkQueue(ctx context.Context) (Health, string) {
	name := cmp.Or(d.site.DefaultQueue, "default")
	ctx, cancel := context.WithTimeout(ctx, session.QuickWait)
	defer cancel()
	leaves, err := d.rm.Queues(ctx)
	if err != nil {
		return Broken, err.Error()
	}
	i := submit.FindQueue(leaves, name)
	if i < 0 {
		choices := "give --queue one of " + submit.ListQueues(leaves)
		if name == "default" || d.root.Path == "" || makesQueues(d.root) {
			return Impaired, fmt.Sprintf("there is no queue %q; unless the cluster makes or chooses one for a job, %s", name, choices)
		}
		return Broken, fmt.Sprintf("there is no queue %q; %s", name, choices)
	}
	path := d.root.Find(leaves[i])
	if slices.ContainsFunc(path, func(q web.Queue) bool { return q.Stopped }) {
		return Broken, fmt.Sprintf("%s is stopped; give another --queue, or have it started", leaves[i])
	}
	if len(path) > 0 && path[len(path)-1].Shares[""].Max.MB > 0 {
		return Healthy, fmt.Sprintf("%s may hold %d MB", leaves[i], path[len(path)-1].Shares[""].Max.MB)
	}
	return Healthy, leaves[i] + " exists"
}

func makesQueues(q web.Queue) bool {
	return q.Grows || slices.ContainsFunc(q.Children, makesQueues)
}

func (d *doctor) checkNodes(ctx context.Context) (Health, string) {
	const mend = "have the NodeManagers' logs looked at"
	if d.web == nil {
		ctx, cancel := context.WithTimeout(ctx, session.QuickWait)
		defer cancel()
		nodes, err := d.rm.Nodes(ctx)
		switch {
		case err != nil:
			return Broken, err.Error()
		case len(nodes) == 0:
			return Broken, "none is usable; " + mend
		}
		return Healthy, fmt.Sprintf("%d running", len(nodes))
	}
	nodes, err := d.web.Nodes(ctx)
	if err != nil {
		return Impaired, err.Error()
	}
	usable := slices.DeleteFunc(slices.Clone(nodes), func(n web.Node) bool { return !n.Usable() })
	switch {
	case len(usable) == 0:
		return Broken, fmt.Sprintf("none is usable: %s; %s", waiting.DescribeUnusable(nodes), mend)
	case slices.ContainsFunc(nodes, func(n web.Node) bool { return n.State == "UNHEALTHY" || n.State == "LOST" }):
		return Impaired, fmt.Sprintf("%d usable, and %s; %s", len(usable), waiting.DescribeUnusable(nodes), mend)
	}
	var megabytes int64
	for _, node := range usable {
		megabytes += node.Total().MB
	}
	return Healthy, fmt.Sprintf("%d usable, with %d MB", len(usable), megabytes)
}

// checkStaging writes a file as a submit would, which takes the NameNode and a DataNode.
func (d *doctor) checkStaging(ctx context.Context) (Health, string) {
	id, root := d.unusedID, staging.Root(d.userDir)
	if d.rm == nil {
		id.ClusterTimestamp = time.Now().UnixMilli()
	}
	area, err := staging.Open(ctx, d.session.FileSystems, staging.Options{Dir: staging.Dir(d.userDir, id), Guarded: d.session.UsesKerberos()})
	if err == nil {
		_, err = area.Put(ctx, staging.Bytes("trial", []byte("bobbin doctor\n")))
		err = errors.Join(err, area.Discard(ctx))
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return Broken, fmt.Sprintf("%v; have %s made for %s, or set spark.yarn.stagingDir to a folder that is open to you", err, &d.userDir, d.session.User)
	case err != nil:
		return Broken, err.Error()
	}
	d.staged = true
	if d.userDir.Scheme == "file" {
		return Impaired, fmt.Sprintf("%s is on a local disk; unless every node has it, set fs.defaultFS or spark.yarn.stagingDir to HDFS", root.Path)
	}
	return Healthy, fmt.Sprintf("%s is writable", &root)
}

func (d *doctor) checkCache(ctx context.Context) (Health, string) {
	dir := staging.CacheDir(d.userDir)
	switch exists, err := staging.CheckCache(ctx, d.session.FileSystems, dir); {
	case err != nil:
		return Broken, err.Error()
	case !exists:
		return Healthy, fmt.Sprintf("the first submit will make %s", &dir)
	}
	return Healthy, fmt.Sprintf("%s is yours alone", &dir)
}

func (d *doctor) checkLogs(context.Context) (Health, string) {
	if logarchive.Enabled(d.site.Hadoop) {
		return Healthy, "they are aggregated when a job ends"
	}
	return Impaired, "they stay on the nodes, by default for 3 hours; to keep them, have yarn.log-aggregation-enable turned on"
}
