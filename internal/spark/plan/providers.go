package plan

import (
	"archive/zip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/bobbin/bobbin/internal/hadoop/credentials"
	"github.com/bobbin/bobbin/internal/hadoop/site"
	"github.com/bobbin/bobbin/internal/spark/conf"
)

// Spark's token providers are Java code. A cluster-mode submitter starts a JVM for them only if one would fetch something.

// providerList is the entry by which a jar offers providers.
const providerList = "META-INF/services/org.apache.spark.security.HadoopDelegationTokenProvider"

func providerEnabled(r *conf.Reader, service string) bool {
	former := r.Bool("spark.yarn.security.tokens."+service+".enabled", true) && r.Bool("spark.yarn.security.credentials."+service+".enabled", true)
	return r.Bool("spark.security.credentials."+service+".enabled", former)
}

// providers are those on a job's class path.
type providers struct{ helper }

// ProviderTokens returns the tokens that Spark's providers fetch for a cluster-mode job, and warnings of those that have
// failed. incomplete says that one of the job's file systems needs a token which the submitter cannot fetch.
func ProviderTokens(ctx context.Context, spec conf.Spec, incomplete bool) (tokens credentials.Set, warnings []string, err error) {
	p := providers{helper{Reader: spec.Reader(), spec: spec}}
	need := p.need(incomplete)
	if need == "" {
		return tokens, nil, nil
	}
	if tokens, err = p.fetch(ctx); err != nil && ctx.Err() == nil {
		return tokens, nil, fmt.Errorf("fetch the tokens for %s (spark.security.credentials.NAME.enabled=false turns a provider off): %w", need, err)
	}
	return tokens, p.Warnings, ctx.Err()
}

// need names a reason to run them, or returns "". In doubt it finds one.
func (p providers) need(incomplete bool) string {
	switch {
	case incomplete:
		return "a file system or its key server"
	// A driver with a keytab reaches the metastore with that.
	case providerEnabled(p.Reader, "hive") && !shipsKeytab(p.spec) && p.mayBeSet("hive-site.xml", "hive.metastore.uris", ""):
		return "Hive"
	case providerEnabled(p.Reader, "hbase") && p.mayBeSet("hbase-site.xml", "hbase.security.authentication", "simple"):
		return "HBase"
	case providerEnabled(p.Reader, "kafka") && len(p.Settings.WithPrefix("spark.kafka.clusters.")) > 0:
		return "Kafka"
	}
	for _, entry := range conf.ExpandClassPath(p.classPath()) {
		if offersOwnProviders(entry) {
			return "the providers in " + entry
		}
	}
	return ""
}

// mayBeSet reports whether the job, the site or a file of that name on the class path gives key other than its usual value.
func (p providers) mayBeSet(file, key, usual string) bool {
	isSet := func(config *site.Config) bool {
		value, err := config.Trimmed(key)
		return err != nil || value != "" && value != usual
	}
	return p.Has("spark."+key) || isSet(p.spec.Site.Hadoop) || slices.ContainsFunc(p.classPath(), func(entry string) bool {
		if !conf.IsFile(filepath.Join(entry, file)) {
			return false
		}
		config := site.Defaults()
		return config.AddFile(filepath.Join(entry, file)) != nil || isSet(config)
	})
}

// judgedJars hold the providers that need knows by name.
var judgedJars = regexp.MustCompile(`^spark-(core|hive|token-provider-kafka-0-10)_`)

// offersOwnProviders looks into a jar or folder of a class path.
func offersOwnProviders(entry string) bool {
	if judgedJars.MatchString(filepath.Base(entry)) {
		return false
	}
	jar, err := zip.OpenReader(entry)
	if err != nil {
		return conf.IsFile(filepath.Join(entry, providerList))
	}
	defer func() { _ = jar.Close() }()
	return slices.ContainsFunc(jar.File, func(file *zip.File) bool { return file.Name == providerList })
}

// providerFailure matches how Spark reports a provider that has failed, and the exception that follows.
var providerFailure = regexp.MustCompile(`(?m)(Failed to get token from service \S+).*\n(.*)`)

func (p providers) fetch(ctx context.Context) (credentials.Set, error) {
	dir, remove, err := privateFolder()
	if err != nil {
		return credentials.Set{}, err
	}
	defer remove()
	tokenFile := filepath.Join(dir, "tokens")
	said, err := p.run(ctx, dir, "TokenFetcher", tokenFile, filepath.Base(tokenFile))
	if err != nil {
		return credentials.Set{}, err
	}
	// As in Spark, such a job goes on: it may never use that service.
	for _, m := range providerFailure.FindAllStringSubmatch(said, -1) {
		p.Warn("%s: %s", m[1], m[2])
	}
	data, err := os.ReadFile(tokenFile)
	if err != nil {
		return credentials.Set{}, err
	}
	return credentials.Parse(data)
}
