package plan

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/spark/container"
)

func TestOnlyTheDriverGetsTheKeytab(t *testing.T) {
	g := newGateway(t)
	g.Touch("site/ada.keytab")
	const line = "-c spark.yarn.principal=ada -c spark.yarn.keytab=site/ada.keytab app.jar"
	job := g.job(line)
	g.Equal("the identity", job.Spec.Site.Identity, "{ada @/site/ada.keytab }")
	submission, archive := g.stage(job)
	staged, err := os.ReadFile(submission.AM.Files[container.KeytabLink].URL.Path)
	g.Must(err)
	g.Equal("the staged keytab", string(staged), "site/ada.keytab")
	g.Holds(g.Read(archive, container.SettingsEntry), conf.KeyKeytab+"="+container.KeytabLink)
	if _, err := fs.Stat(archive, container.HadoopConfEntry+"/ada.keytab"); err == nil || strings.Contains(g.Read(archive, container.DistCacheEntry), "keytab") {
		t.Error("executors get the keytab")
	}

	client, err := g.tryClient(conf.KeyPrincipal+"=ada", conf.KeyKeytab+"=@/site/ada.keytab")
	g.Must(err)
	if submission, _ := g.stage(client); len(submission.AM.Files) != 2 {
		t.Errorf("in client mode the ApplicationMaster gets %v", submission.AM.Files)
	}
}

func TestUnmanagedAMGetsAContainerUnderKerberos(t *testing.T) {
	g := newGateway(t)
	g.Site("hadoop.security.authentication", "kerberos")
	const keyUnmanaged = "spark.yarn.unmanagedAM.enabled"
	job, err := g.tryClient(keyUnmanaged + "=true")
	g.Must(err)
	g.Equal("the ApplicationMaster", job.AM, "executor-launcher")
	g.Holds(strings.Join(job.Warnings, "\n"), keyUnmanaged+" has no effect")
}

func TestFileSystemsThatNeedTokens(t *testing.T) {
	g := newGateway(t)
	security := g.job("-c spark.yarn.access.namenodes=hdfs://east,hdfs://west:8020 " +
		"-c spark.yarn.kerberos.renewal.excludeHadoopFileSystems=hdfs://west:8020 app.jar").Security
	g.Equal("the file systems", []any{len(security.FileSystems), security.FileSystems[1].Host, security.Unrenewed, security.NoFileSystemTokens},
		"[2 west:8020 [west] false]")
	g.Equal("no tokens", g.job("-c spark.security.credentials.hadoopfs.enabled=false app.jar").Security.NoFileSystemTokens, "true")
	g.Refuses("-c spark.kerberos.access.hadoopFileSystems=hdfs://a:port app.jar", "not a URL")
}

func TestProvidersRunOnlyForAJobThatNeedsOne(t *testing.T) {
	g := newGateway(t)
	g.Touch("ada.keytab")
	g.Write("own.jar", g.Zip(providerList, "Own"))
	g.Write("spark/jars/spark-hive_2.13-4.1.2.jar", g.Zip(providerList, "Hive"))
	siteFile := func(key, value string) string {
		return "<configuration><property><name>" + key + "</name><value>" + value + "</value></property></configuration>"
	}
	g.Write("hive/hive-site.xml", siteFile("hive.metastore.uris", "thrift://metastore.invalid:9083"))
	g.Write("hbase/hbase-site.xml", siteFile("hbase.security.authentication", "kerberos"))
	g.Write("open/hbase-site.xml", siteFile("hbase.security.authentication", "simple"))
	need := func(line string, incomplete bool) string {
		spec := g.job(line).Spec
		return providers{helper{Reader: spec.Reader(), spec: spec}}.need(incomplete)
	}
	for flags, want := range map[string]string{
		"":                          "",
		"--driver-class-path hive":  "Hive",
		"--driver-class-path hbase": "HBase",
		"--driver-class-path open":  "",
		"--jars own.jar":            "the providers in @/own.jar",
		"-c spark.hadoop.hive.metastore.uris=thrift://metastore.invalid":              "Hive",
		"-c spark.hive.metastore.uris=thrift://metastore.invalid":                     "Hive",
		"-c spark.kafka.clusters.a.auth.bootstrap.servers=broker.invalid":             "Kafka",
		"--driver-class-path hive --principal ada --keytab ada.keytab":                "",
		"--driver-class-path hive -c spark.security.credentials.hive.enabled=false":   "",
		"--driver-class-path hbase -c spark.yarn.security.tokens.hbase.enabled=false": "",
	} {
		g.Equal(flags, need(flags+" app.jar", false), want)
	}
	g.Holds(need("app.jar", true), "file system")
}

func TestFailuresOfProvidersAreShownWithoutSecrets(t *testing.T) {
	g := newGateway(t)
	g.Install("3.2.3")
	g.Env["JAVA_HOME"] = g.Path("jdk")
	const line = "-c spark.a.password=hunter22 app.jar"
	g.Write("jdk/bin/java", "#!/bin/sh\nprintf 'IOException: hunter22 is wrong\\n\\tat a.B\\n'; exit 1")
	_, _, err := ProviderTokens(t.Context(), g.job(line).Spec, true)
	if err == nil || !strings.HasSuffix(err.Error(), "IOException: (redacted) is wrong") {
		t.Errorf("got %v", err)
	}

	g.Write("jdk/bin/java", "#!/bin/sh\nprintf 'WARN Hive: Failed to get token from service hive\\nMetaException: down\\n'\n"+
		`for last; do :; done; printf 'HDTS\0\0\0' >"$last"`)
	_, warnings, err := ProviderTokens(t.Context(), g.job(line).Spec, true)
	g.Must(err)
	g.Equal("the warnings", warnings, "[Failed to get token from service hive: MetaException: down]")
}
