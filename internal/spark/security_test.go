package spark

import (
	"io/fs"
	"os"
	"strings"
	"testing"
)

func TestLoginsThatAreRefused(t *testing.T) {
	g := newGateway(t)
	g.touch("ada.keytab")
	g.refuses("--principal ada app.jar", "go together")
	g.refuses("--keytab ada.keytab app.jar", "go together")
	g.refuses("--principal ada --keytab no.keytab app.jar", "@/no.keytab does not exist")
	g.refuses("--principal ada --keytab local:@/ada.keytab app.jar", "a file on this machine")
	g.refuses("--principal ada --keytab ada.keytab --proxy-user bo app.jar", "both a keytab and a proxy user")
	g.env["HADOOP_PROXY_USER"] = "bo"
	g.refuses("--principal ada --keytab ada.keytab app.jar", "both a keytab and a proxy user")
	g.equal("the proxy user", g.job("--proxy-user cy app.jar").Terms().Security.ProxyUser, "cy")
}

func TestOnlyTheDriverGetsTheKeytab(t *testing.T) {
	g := newGateway(t)
	g.touch("site/ada.keytab")
	const line = "-c spark.yarn.principal=ada -c spark.yarn.keytab=site/ada.keytab app.jar"
	job := g.job(line)
	g.equal("the identity", job.Terms().Security.Identity, "{ada @/site/ada.keytab }")
	submission, conf := g.stage(job)
	staged, err := os.ReadFile(submission.AM.Files[keytabLink].URL.Path)
	g.must(err)
	g.equal("the staged keytab", string(staged), "site/ada.keytab")
	g.holds(g.read(conf, settingsEntry), keyKeytab+"="+keytabLink)
	if _, err := fs.Stat(conf, hadoopConfEntry+"/ada.keytab"); err == nil || strings.Contains(g.read(conf, distCacheEntry), "keytab") {
		t.Error("executors get the keytab")
	}

	client, err := g.tryClient(keyPrincipal+"=ada", keyKeytab+"=@/site/ada.keytab")
	g.must(err)
	if submission, _ := g.stage(client); len(submission.AM.Files) != 2 {
		t.Errorf("in client mode the ApplicationMaster gets %v", submission.AM.Files)
	}
}

func TestUnmanagedAMGetsAContainerUnderKerberos(t *testing.T) {
	g := newGateway(t)
	g.site("hadoop.security.authentication", "kerberos")
	job, err := g.tryClient(keyUnmanaged + "=true")
	g.must(err)
	g.equal("the ApplicationMaster", job.Terms().AM, "executor-launcher")
	g.holds(strings.Join(job.TakeWarnings(), "\n"), keyUnmanaged+" has no effect")
}

func TestFileSystemsThatNeedTokens(t *testing.T) {
	g := newGateway(t)
	security := g.job("-c spark.yarn.access.namenodes=hdfs://east,hdfs://west:8020 " +
		"-c spark.yarn.kerberos.renewal.excludeHadoopFileSystems=hdfs://west:8020 app.jar").Terms().Security
	g.equal("the file systems", []any{len(security.FileSystems), security.FileSystems[1].Host, security.Unrenewed, security.NoFileSystemTokens},
		"[2 west:8020 [west] false]")
	g.equal("no tokens", g.job("-c spark.security.credentials.hadoopfs.enabled=false app.jar").Terms().Security.NoFileSystemTokens, "true")
	g.refuses("-c spark.kerberos.access.hadoopFileSystems=hdfs://a:port app.jar", "not a URL")
}

func TestProvidersRunOnlyForAJobThatNeedsOne(t *testing.T) {
	g := newGateway(t)
	g.touch("ada.keytab")
	g.write("own.jar", g.zip(providerList, "Own"))
	g.write("spark/jars/spark-hive_2.13-4.1.2.jar", g.zip(providerList, "Hive"))
	siteFile := func(key, value string) string {
		return "<configuration><property><name>" + key + "</name><value>" + value + "</value></property></configuration>"
	}
	g.write("hive/hive-site.xml", siteFile("hive.metastore.uris", "thrift://metastore.invalid:9083"))
	g.write("hbase/hbase-site.xml", siteFile("hbase.security.authentication", "kerberos"))
	g.write("open/hbase-site.xml", siteFile("hbase.security.authentication", "simple"))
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
		g.equal(flags, g.job(flags+" app.jar").needForProviders(false), want)
	}
	g.holds(g.job("app.jar").needForProviders(true), "file system")
}

func TestFailuresOfProvidersAreShownWithoutSecrets(t *testing.T) {
	g := newGateway(t)
	g.install("3.2.3")
	g.env["JAVA_HOME"] = g.path("jdk")
	const line = "-c spark.a.password=hunter22 app.jar"
	g.write("jdk/bin/java", "#!/bin/sh\nprintf 'IOException: hunter22 is wrong\\n\\tat a.B\\n'; exit 1")
	_, err := g.job(line).providersTokens(t.Context(), true)
	if err == nil || !strings.HasSuffix(err.Error(), "IOException: (redacted) is wrong") {
		t.Errorf("got %v", err)
	}

	g.write("jdk/bin/java", "#!/bin/sh\nprintf 'WARN Hive: Failed to get token from service hive\\nMetaException: down\\n'\n"+
		`for last; do :; done; printf 'HDTS\0\0\0' >"$last"`)
	job := g.job(line)
	_, err = job.providersTokens(t.Context(), true)
	g.must(err)
	g.equal("the warnings", job.TakeWarnings(), "[Failed to get token from service hive: MetaException: down]")
}
