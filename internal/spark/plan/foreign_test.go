package plan

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/bobbin/bobbin/internal/application"
	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/store/filesystem"
)

// withHelper gives the gateway a java that records how it was run, and then runs script in the helper's folder.
func (g *gateway) withHelper(script string) {
	g.Install("3.2.3")
	g.Env["JAVA_HOME"] = g.Path("jdk")
	g.Write("jdk/bin/java", "#!/bin/sh\necho \"$*\" >>"+g.Path("commands")+"; /bin/cat >"+g.Path("settings")+"\nfor last; do :; done; cd \"$last\"\n"+script)
}

func TestOneHelperServesAllOfAJobsFiles(t *testing.T) {
	g := newGateway(t)
	g.withHelper(`/bin/cp names ` + g.Path("names") + `; printf one >1; printf two >2
printf '%s\0' 0 file /app.jar '' 1  1 pattern '' '' ''  1 match /a.jar '' 2  2 folder '' '' ''  3 pattern '' '' '' >answer`)
	job := g.job("--class M --jars x://b/*.jar,local:/l.jar --files y://b/data --archives x://b/no* x://b/app.jar")
	g.Equal("the names", strings.ReplaceAll(g.ContentOf("names"), "\x00", " "), "x://b/app.jar x://b/*.jar y://b/data x://b/no* ")
	g.Equal("the runs", strings.Count(g.ContentOf("commands"), "\n"), "1")
	g.Equal("the files", shipped(job), "__app__.jar=one a.jar=two")
	g.Sets(job.Spec, "spark.yarn.dist.jars=x://b/a.jar,local:/l.jar")
	g.Holds(strings.Join(job.Warnings, "\n"), "y://b/data is a folder", "x://b/no* matches no file")
}

func TestStoreSecretsStayHidden(t *testing.T) {
	g := newGateway(t)
	g.Site("fs.azure.account.key.ours", "hunter1", "fs.azure.account.oauth2.client.secret.ours", "hunter5", "fs.ftp.password.host", "hunter6", "juicefs.token", "hunter7")
	g.Env["SPARK_SUBMIT_OPTS"] = "-Daws.secretAccessKey=hunter2 -Djava.security.krb5.conf=/k -agentlib:jdwp"
	g.withHelper(`printf '%s\0' 0 remote 'AccessDeniedException: hunter1 hunter2
hunter3 hunter4 hunter5,hunter6,hunter7' >failure`)
	const key = "spark.hadoop.fs.s3a.encryption.key=hunter3"
	_, err := g.tryClient("spark.yarn.dist.files=x://b/a", key, "spark.executorEnv.AZURE_STORAGE_KEY=hunter8", "spark.driver.extraJavaOptions=-Dstore.password=hunter4")
	g.Equal("the error", err, "spark.yarn.dist.files: x://b/a cannot be read: AccessDeniedException: (redacted) (redacted) (redacted) (redacted) (redacted),(redacted),(redacted); "+
		"check the credentials that the job has for this file system")
	g.Holds(g.ContentOf("settings"), "aws.secretAccessKey=hunter2", key, "store.password=hunter4")
	shown := g.ContentOf("commands") + strings.Join(Redacted(g.last.Spec), "\n")
	if g.Holds(shown, "-Djava.security.krb5.conf=/k"); strings.Contains(shown, "hunter") || strings.Contains(shown, "jdwp") {
		t.Errorf("a secret, or the driver's agent, is in:\n%s", shown)
	}
}

func TestAProxyUsersHelperGetsOnlyThatUsersTokens(t *testing.T) {
	g := newGateway(t)
	g.withHelper(`echo "$HADOOP_PROXY_USER/$HADOOP_TOKEN_FILE_LOCATION" >>` + g.Path("seen") + `; : >1; printf '%s\0' 0 file /app.jar '' 1 >answer`)
	g.Env["HADOOP_TOKEN_FILE_LOCATION"] = "tokens"
	g.job("--class M x://b/app.jar")
	g.job("--class M --proxy-user bob x://b/app.jar")
	g.Env["HADOOP_PROXY_USER"] = "bob"
	g.job("--class M x://b/app.jar")
	g.Equal("users and token files", g.ContentOf("seen"), "/tokens\nbob/\nbob/tokens\n")
}

func TestTheUserIsToldOfAHelperThatTakesLong(t *testing.T) {
	defer func(usual time.Duration) { foreignPatience = usual }(foreignPatience)
	foreignPatience = 0
	g := newGateway(t)
	g.withHelper(`until [ -s ` + g.Path("told") + ` ]; do :; done; printf '%s\0' 0 missing '' >failure`)
	g.Next = func(spec conf.Spec) error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := New(ctx, spec, application.Plan{}, filesystem.NewSet(spec.Site.Hadoop, filesystem.Options{Tell: func(line string) { g.Write("told", line) }}))
		return err
	}
	g.Refuses("x://b/app.jar", "the application: x://b/app.jar does not exist")
	g.Holds(g.ContentOf("told"), "waiting for", "x://b/app.jar")
}

func TestAContainerInAURLStaysUnescaped(t *testing.T) {
	if got := conf.ParseLocation("abfs://box@account/a b.jar#c").ListItem(); got != "abfs://box@account/a%20b.jar#c" {
		t.Errorf("got %s", got)
	}
}
