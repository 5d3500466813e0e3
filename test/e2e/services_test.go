//go:build integration && vendors

package e2e_test

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin/bobbin/internal/hadoop/credentials"
	"github.com/bobbin/bobbin/yarn"
)

// These are services that vendors run beside Hadoop's four daemons. The cluster has Kerberos, with SASL for block transfers.
func TestVendorsServices(t *testing.T) {
	const prefix = "yarn.timeline-service."
	timeline := freeAddress(t)
	cluster := string(startDaemons(t, "privacy", 1, "core:hadoop.proxyuser.hdfs.hosts=127.0.0.1", "core:hadoop.proxyuser.hdfs.users=*",
		prefix+"enabled=true", prefix+"webapp.address="+timeline, prefix+"http-authentication.type=kerberos"))

	t.Run("router", func(t *testing.T) {
		s := secureSite(t, cluster)
		s.addDefaults("spark.hadoop." + prefix + "enabled=false")
		router := s.startRouter("/user/alice", "/user/alice/federated", "/data", "/tmp")
		data := strings.Replace(s.secureData("words.txt", "warp weft warp\n").Path, "/tmp/", "/data/", 1)
		s.withCoreSite("fs.defaultFS=hdfs://" + router)

		for range 2 { // the second finds the first's files in the cache
			job := s.runSmall("--files", "hdfs://"+data+"/words.txt", "sh", "-c", `cp "$HADOOP_TOKEN_FILE_LOCATION" "$0"; cat words.txt`, filepath.Join(s.dir, "tokens")).exits(0)
			job.prints(`\[0\] warp weft warp`)
			job.staysNative()
			if token := s.tokensIn(filepath.Join(s.dir, "tokens")).Tokens[tokenName(router)]; token.Kind != credentials.KindHDFS {
				t.Errorf("the worker's token for the Router is %v", token)
			}
		}
		job := s.steps("cluster", "start words="+data+" stop", conf("spark.bobbin.classArchives=false")...).exits(0)
		job.staysNative()
		s.contains("the result", s.read(url.URL{Path: strings.Replace(data, "/data/", "/tmp/", 1) + "/counts/part-00000"}), "warp: 2")
		s.userDir = *s.userDir.JoinPath("federated")
		job.application().leavesNothing(yarn.StatusSucceeded)
		_, err := s.files.Stat(t.Context(), *s.userDir.JoinPath(".bobbin/cache/v1"))
		must(t, err)
		s.bobbin("gc").exits(0)
	})

	t.Run("timeline", func(t *testing.T) {
		s := secureSite(t, cluster)
		s.addDefaults("spark.hadoop." + prefix + "client.max-retries=1")
		refused := s.runSmall("true").exits(1)
		if s.contains("the error", refused.stderr(), timeline, "best-effort"); len(refused.applications()) > 0 {
			t.Error("a job was submitted while the service was down")
		}
		s.addDefaults("spark.hadoop." + prefix + "client.best-effort=true")
		s.contains("the terminal", s.runSmall("true").exits(0).stderr(), "warning: the job gets no token for YARN's timeline service")

		s.serve(timeline, "org.apache.hadoop.yarn.server.applicationhistoryservice.ApplicationHistoryServer",
			"-D"+prefix+"address="+freeAddress(t), "-D"+prefix+"store-class=org.apache.hadoop.yarn.server.timeline.MemoryTimelineStore",
			"-D"+prefix+"principal=yarn/localhost@BOBBIN.TEST", "-D"+prefix+"keytab="+s.keytab("yarn"),
			"-D"+prefix+"http-authentication.kerberos.principal=HTTP/localhost@BOBBIN.TEST", "-D"+prefix+"http-authentication.kerberos.keytab="+s.keytab("HTTP"),
			"-D"+prefix+"http-authentication.proxyuser.alice.hosts=127.0.0.1", "-D"+prefix+"http-authentication.proxyuser.alice.users=bob")
		s.addDefaults("spark.hadoop."+prefix+"client.best-effort=false", "spark.hadoop."+prefix+"client.max-retries=30")
		s.script("post", `. "$1/cluster.settings"; cp "$HADOOP_TOKEN_FILE_LOCATION" "$3"
			exec "$java_home/bin/java" -XX:TieredStopAtLevel=1 --add-opens=java.base/java.lang=ALL-UNNAMED -cp "$1/conf:$cache/hadoop-$version/lib/*" "$2"`)
		for user, flags := range map[string][]string{"alice": nil, "bob": {"--proxy-user", "bob"}} {
			copied := filepath.Join(s.dir, user+".tokens")
			job := s.runSmall(append(flags, "./post", cluster, s.testdata("PostEvent.java"), copied)...).exits(0)
			job.prints(`\[0\] posted with 0 errors`)
			if token := s.tokensIn(copied).Tokens[tokenName(timeline)]; !strings.Contains(string(token.Identifier), user) {
				t.Errorf("%s has the token %v", user, token)
			}
		}
		s.addDefaults("spark.hadoop." + prefix + "enabled=false")
		s.contains("a job without the token", s.runSmall("./post", cluster, s.testdata("PostEvent.java"), os.DevNull).exits(1).stderr(), "AuthenticationException")
		s.contains("the ResourceManager's renewals", s.mustRead(filepath.Join(cluster, "logs", "rm.log")),
			"Renewed delegation-token= [Kind: "+credentials.KindTimeline)
	})
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	return fmt.Sprint("localhost:", listener.Addr().(*net.TCPAddr).Port)
}

// tokenName is the one under which Hadoop keeps a token for an address.
func tokenName(address string) string { return strings.Replace(address, "localhost", "127.0.0.1", 1) }

// withHadoop starts a class with the site files of the test's commands, the cluster's jars and the Router's.
func (s *site) withHadoop(args ...string) *command {
	s.Helper()
	libraries, err := filepath.Abs("../../deploy/lib")
	must(s.T, err)
	const script = `for name in common debian maven jars; do . "$1/$name.sh"; done; . "$2/cluster.settings"; fetch_router
		exec "$java_home/bin/java" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx512m --add-opens=java.base/java.lang=ALL-UNNAMED \
			-cp "$HADOOP_CONF_DIR:$cache/hadoop-$version/lib/*:$cache/router-$version/lib/*" "${@:3}"`
	withHome := *s // where Maven has its settings
	withHome.env = slices.Concat(os.Environ(), s.env, []string{"HOME=" + os.Getenv("HOME")})
	return withHome.start("bash", append([]string{"-ec", script, "bash", libraries, s.cluster}, args...)...)
}

// serve runs a daemon until the test ends, and returns once it listens at address.
func (s *site) serve(address string, args ...string) {
	s.Helper()
	s.withHadoop(args...).await("a daemon listens at "+address, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// startRouter returns the address of an HDFS Router in front of the cluster. mounts alternate its paths and the NameNode's.
func (s *site) startRouter(mounts ...string) string {
	s.Helper()
	const prefix = "dfs.federation.router."
	router, admin, keeper := freeAddress(s.T), freeAddress(s.T), freeAddress(s.T)
	_, keeperPort, _ := net.SplitHostPort(keeper)
	s.serve(keeper, "org.apache.zookeeper.server.ZooKeeperServerMain", s.file("zoo.cfg",
		"dataDir="+filepath.Join(s.dir, "keeper")+"\nclientPortAddress=127.0.0.1\nclientPort="+keeperPort+"\nadmin.enableServer=false\n"))

	own := s.as("alice")
	own.dir = s.TempDir()
	own.env = append(own.env, "KRB5CCNAME=FILE:"+filepath.Join(s.cluster, "kdc", "ccache-hdfs"))
	web, err := s.hadoop().Get("dfs.namenode.http-address")
	must(s.T, err)
	own.withCoreSite()
	var properties strings.Builder
	for _, setting := range []string{"dfs.nameservices=mill", "dfs.nameservice.id=mill", "dfs.namenode.rpc-address.mill=" + s.userDir.Host, "dfs.namenode.http-address.mill=" + web,
		prefix + "default.nameserviceId=mill", prefix + "rpc-address=" + router, prefix + "rpc-bind-host=127.0.0.1",
		prefix + "admin-address=" + admin, prefix + "admin-bind-host=127.0.0.1", prefix + "http.enable=false", prefix + "safemode.enable=false",
		prefix + "kerberos.principal=hdfs/localhost@BOBBIN.TEST", prefix + "keytab.file=" + s.keytab("hdfs"),
		prefix + "heartbeat.interval=500", prefix + "cache.ttl=500ms", prefix + "store.connection.test=500",
		prefix + "store.driver.class=org.apache.hadoop.hdfs.server.federation.store.driver.impl.StateStoreZooKeeperImpl", "hadoop.zk.address=" + keeper,
		"zk-dt-secret-manager.zkConnectionString=" + keeper, "zk-dt-secret-manager.zkAuthType=none"} {
		key, value, _ := strings.Cut(setting, "=")
		fmt.Fprintf(&properties, "<property><name>%s</name><value>%s</value></property>\n", key, value)
	}
	own.file("site/hdfs-rbf-site.xml", "<configuration>"+properties.String()+"</configuration>")
	own.serve(admin, "org.apache.hadoop.hdfs.server.federation.router.DFSRouter")
	for ; len(mounts) > 0; mounts = mounts[2:] {
		system, _, err := s.files.Resolve(s.Context(), s.userDir)
		must(s.T, err)
		if _, err := system.Stat(s.Context(), mounts[1]); err != nil {
			must(s.T, system.Mkdir(s.Context(), mounts[1], 0o755))
		}
		own.withHadoop("org.apache.hadoop.hdfs.tools.federation.RouterAdmin", "-add", mounts[0], "mill", mounts[1]).exits(0)
	}
	return router
}
