package conf

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/internal/hadoop/site"
)

// The login of a job that is to outlive its first tokens.
const (
	KeyPrincipal = "spark.kerberos.principal"
	KeyKeytab    = "spark.kerberos.keytab"
)

// KeyQueue names the queue of a job.
const KeyQueue = "spark.yarn.queue"

const keyStagingDir = "spark.yarn.stagingDir"

// site reads the cluster that the settings and the folders of classPath describe. It leaves a mistake
// in a setting to Err. proxyUser is the request's, and hiveSite is a file or "".
func (r *Reader) site(proxyUser string, classPath []string, hiveSite string) (s application.Site, yarnSite site.YARN, err error) {
	s = application.Site{
		Env: r.Env, Identity: r.identity(proxyUser), StagingDir: ParseDir(r.Text(keyStagingDir)),
		AMDir: r.Text("spark.bobbin.amDir"), DefaultQueue: r.Text(KeyQueue),
	}
	s.SharedCache.Dir, s.SharedCache.Owner = ParseDir(r.Text("spark.bobbin.sharedCache")), r.Text("spark.bobbin.sharedCache.owner")
	if s.Dirs, err = r.Env.SiteDirs(); err != nil {
		return s, yarnSite, err
	}
	if s.Hadoop, err = r.loadHadoop(siteFolders(classPath, s.Dirs), hiveSite); err != nil {
		return s, yarnSite, err
	}
	yarnSite, err = s.Hadoop.YARN()
	return s, yarnSite, err
}

func (r *Reader) identity(proxyUser string) application.Identity {
	identity := application.Identity{Principal: r.Text(KeyPrincipal), ProxyUser: cmp.Or(proxyUser, r.Env["HADOOP_PROXY_USER"])}
	keytab := r.Text(KeyKeytab)
	switch at := ParseLocation(keytab); {
	case (keytab == "") != (identity.Principal == ""):
		r.Fail("--principal and --keytab go together; give both or neither")
	case keytab == "":
	case at.URL.Scheme != "file":
		r.Fail("the keytab is %v, but must be a file on this machine", at)
	case !IsFile(at.URL.Path):
		r.Fail("the keytab %s does not exist", at.URL.Path)
	default:
		identity.Keytab = at.URL.Path
	}
	return identity
}

// loadHadoop reads the site's files in dirs, and puts on top what Spark would.
func (r *Reader) loadHadoop(dirs []string, hiveSite string) (*site.Config, error) {
	hadoop, err := site.Load(dirs...)
	if err != nil {
		return nil, err
	}
	hadoop.UseEnv(r.Env)
	if r.Env["AWS_ACCESS_KEY_ID"] != "" && r.Env["AWS_SECRET_ACCESS_KEY"] != "" {
		for key, variable := range map[string]string{
			"fs.s3a.access.key": "AWS_ACCESS_KEY_ID", "fs.s3a.secret.key": "AWS_SECRET_ACCESS_KEY",
			"fs.s3a.session.token": "AWS_SESSION_TOKEN", "fs.s3a.endpoint": "AWS_ENDPOINT_URL",
		} {
			if value := r.Env[variable]; value != "" {
				hadoop.Set(key, value)
			}
		}
	}
	if hiveSite != "" {
		if err := hadoop.SetFile(hiveSite); err != nil {
			return nil, err
		}
	}
	r.OverrideSite(hadoop)
	return hadoop, nil
}

// OverrideSite applies spark.hadoop.* to the site's configuration.
func (r *Reader) OverrideSite(hadoop *site.Config) {
	for key, value := range r.Settings.WithPrefix("spark.hadoop.") {
		hadoop.Set(key, value)
	}
}

// SiteDirs returns the folders that hold Hadoop's site files. Both variables are parts of a class path, so each may be a list.
func (e Env) SiteDirs() ([]string, error) {
	var dirs []string
	for _, dir := range strings.Split(e["HADOOP_CONF_DIR"]+":"+e["YARN_CONF_DIR"], ":") {
		if dir != "" && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) == 0 {
		return nil, errors.New("no cluster is named: set HADOOP_CONF_DIR or YARN_CONF_DIR to the folder that holds yarn-site.xml")
	}
	return dirs, nil
}

// Machine is where jobs are submitted from. It runs Spark's scripts only for
// those that need them, and only once. It is safe for concurrent use.
type Machine struct {
	// Env is the environment as it was given.
	Env Env
	// HadoopConfDir, if set, wins over HADOOP_CONF_DIR and YARN_CONF_DIR, wherever those are set.
	HadoopConfDir string

	mu       sync.Mutex
	sparkEnv Env
}

// SparkEnv returns the environment of a Spark job: see [Env.WithSparkEnv].
func (m *Machine) SparkEnv(ctx context.Context) (Env, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sparkEnv == nil {
		env, err := m.Env.WithSparkEnv(ctx)
		if err != nil {
			return nil, err
		}
		m.sparkEnv = m.withHadoopConfDir(env)
	}
	return m.sparkEnv, nil
}

// Site returns the site of a job that is not Spark's. It shares spark-defaults.conf with those that are, so that
// all are staged in one place. settings go on top, and so does stagingDir unless it is "".
//
// It has Python look for Spark, and runs spark-env.sh, only if nothing else names the cluster.
// Once those have run for any reason their result counts, so that a Spark job is found where it was submitted.
func (m *Machine) Site(ctx context.Context, settings Settings, stagingDir string) (application.Site, error) {
	m.mu.Lock()
	env := m.sparkEnv
	m.mu.Unlock()
	if env == nil {
		env = m.withHadoopConfDir(m.Env)
	}
	if _, err := env.SiteDirs(); err != nil {
		if env, err = m.SparkEnv(ctx); err != nil {
			return application.Site{}, err
		}
	}
	r, err := gather(Request{Settings: settings}, env)
	if err != nil {
		return application.Site{}, err
	}
	if stagingDir != "" {
		r.Settings[keyStagingDir] = stagingDir
	}
	site, _, err := r.site("", r.submitterClassPath(false), "") // Hive's settings, and its passwords, are for Spark's jobs
	return site, cmp.Or(err, r.err)
}

func (m *Machine) withHadoopConfDir(env Env) Env {
	if m.HadoopConfDir == "" {
		return env
	}
	return env.with("HADOOP_CONF_DIR", m.HadoopConfDir).with("YARN_CONF_DIR", "")
}
