//go:build integration

package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bobbin/bobbin/internal/mockyarn"
	"github.com/bobbin/bobbin/test/support/vendorsite"
	"github.com/bobbin/bobbin/yarn"
)

// comparison is one case of TestSubmissionsMatchStock.
type comparison struct {
	// line follows --master yarn --deploy-mode cluster, unless env has MASTER. Both
	// may hold @dir, @spark, @hdfs and @web. The working directory is @dir.
	line, env string
	// since is the first Spark that has the feature.
	since string
	// refused says that both must refuse the job.
	refused bool
	// differs has each fact that is to differ, with a part of Bobbin's value, and also
	// matches the names of further ones. row is where docs/differences.md says so.
	differs   facts
	also, row string
}

func (c comparison) alsoDiffers(name string) bool {
	return c.also != "" && regexp.MustCompile(c.also).MatchString(name)
}

var (
	roomy = yarn.Resource{MemoryMB: 1 << 20, VCores: 512, Custom: map[string]yarn.Quantity{
		"yarn.io/gpu": {Amount: 8}, "yarn.io/fpga": {Amount: 8}, "site/card": {Amount: 8},
	}}
	comparedNodes = []mockyarn.Node{{Capacity: roomy}, {Host: "127.0.0.2", Label: "masters", Capacity: roomy}}
	comparedSite  = map[string]string{
		"yarn.resourcemanager.am.max-attempts": "1", "yarn.resourcemanager.am.global.max-attempts": "1",
		"yarn.resource-types": "yarn.io/gpu,yarn.io/fpga,site/card", "test.site": "from the site", "test.overridden": "from the site",
	}
	comparedHadoopKeys = []string{
		"test.site", "test.overridden", "test.job", "test.beside.spark", "fs.s3a.access.key", "fs.s3a.secret.key",
		"hive.metastore.uris", "mapreduce.application.classpath",
	}
)

const comparedDefaults = `
spark.yarn.jars                      local:@spark/jars/*
spark.yarn.stagingDir                file://@dir/staging
spark.yarn.submit.waitAppCompletion  false
spark.bobbin.classArchives           false
spark.bobbin.streamOutput            false
spark.test.source                    defaults
spark.test.onlyInDefaults            yes
`

// layOutFiles makes all that the cases name, and returns the @ names, each followed by its value.
func (b *bench) layOutFiles() []string {
	web := httptest.NewServer(http.FileServer(http.Dir(b.dir)))
	b.Cleanup(web.Close)
	hdfs := b.dataFolder("remote.txt", "on HDFS")
	places := []string{"@dir", b.dir, "@spark", b.spark, "@hdfs", hdfs.String(), "@web", web.URL}
	defaults := strings.NewReplacer(places...).Replace(comparedDefaults)

	for name, content := range map[string]string{
		"conf/spark-defaults.conf": defaults,
		"conf/spark-env.sh":        "SPARK_EXECUTOR_CORES=${SPARK_EXECUTOR_CORES-3}\n",
		"conf/log4j2.properties":   "rootLogger.level = error\n",
		"conf/metrics.properties":  "# none\n",
		"conf/notes.txt":           "is not shipped",
		"conf/hive-site.xml":       vendorsite.SiteXML("test.overridden", "from Hive"),
		"conf/mapred-site.xml":     vendorsite.SiteXML("mapreduce.application.classpath", vendorsite.MapReduceJars),
		"conf/hdfs-site.xml":       "<configuration><property><name>test.beside.spark</name><value>yes</value></property></configuration>",

		"job.conf":   strings.ReplaceAll(defaults, "spark.test.onlyInDefaults", "spark.test.onlyInFile") + "spark.test.source file\nspark.driver.memory 2g\n",
		"extra.conf": "spark.test.source extra\nspark.test.first 1\n",
		"last.conf":  "spark.test.source last\n",
		"saved.conf": strings.ReplaceAll(defaults+"! a comment\n\tspark.a\t=\tb  \nspark.c:d\nspark.long = one, \\\n    two\n"+
			"spark.twice 1\nspark.twice 2\nspark.text héllo 日本語 \\u00e9\nspark.break=\\n\nspark.empty\nother.key 1\n", "\n", "\r\n"),
		"ivysettings.xml": `<ivysettings><settings defaultResolver="site"/><resolvers>` +
			`<ibiblio name="site" m2compatible="true" root="file://` + b.dir + `/private"/></resolvers></ivysettings>`,

		"app.jar":    zipOf(b.T, "META-INF/MANIFEST.MF", "Manifest-Version: 1.0\r\nMain-Class: org.example.FromMani\r\n fest\r\n\r\n"),
		"my job.jar": zipOf(b.T, "META-INF/MANIFEST.MF", "Manifest-Version: 1.0\r\n\r\n"),
	} {
		b.file(name, content)
	}
	for _, name := range strings.Fields("app.py mod.py a.txt b.txt other/a.txt naïve.txt empty.d/.keep libs/sub/c.txt") {
		b.file(name, "content of "+name)
	}
	for _, name := range strings.Fields("libs/a.jar libs/b.jar other/a.jar pkg.zip pkg.egg env-1.zip two-1.zip two-2.zip") {
		b.file(name, zipOf(b.T, "inside/name", name))
	}
	b.file("twin.txt", "content of a.txt")
	b.file("twin.jar", b.mustRead(filepath.Join(b.dir, "libs/a.jar")))
	b.file("hiding.jar", zipOf(b.T, "com/google/flatbuffers/Table.class", "of another release"))
	b.start("tar", "-cf", "cut.tar", "a.txt", "b.txt").exits(0)
	must(b.T, os.Truncate(filepath.Join(b.dir, "cut.tar"), 1024))
	core := fmt.Sprintf("-%s.jar", sparkVersion(b.T, b.spark))
	launcher, _ := filepath.Glob(filepath.Join(b.spark, "jars", "spark-launcher_*"))
	small := []string{"spark-core_2.13" + core, "", "spark-yarn_2.13" + core, "", filepath.Base(launcher[0]), contentOf(launcher[0])}
	b.file("spark.zip", zipOf(b.T, small...))
	b.file("twins/"+small[4], small[5])
	for ; len(small) > 0; small = small[2:] {
		b.file("small/"+small[0], small[1])
	}
	b.publish("central", "top", "1.0", "left:1.0", "right:1.0")
	b.publish("central", "left", "1.0")
	b.publish("central", "right", "1.0")
	b.publish("private", "secret", "2.0")
	return places
}

// publish puts org.example:name into a Maven repository. Its jar holds a Python module of that name.
func (s *site) publish(repository, name, version string, needs ...string) {
	pom := fmt.Sprintf("<project><modelVersion>4.0.0</modelVersion><groupId>org.example</groupId>"+
		"<artifactId>%s</artifactId><version>%s</version><dependencies>", name, version)
	for _, need := range needs {
		name, version, _ := strings.Cut(need, ":")
		pom += fmt.Sprintf("<dependency><groupId>org.example</groupId><artifactId>%s</artifactId><version>%s</version></dependency>", name, version)
	}
	base := filepath.Join(repository, "org/example", name, version, name+"-"+version)
	s.file(base+".pom", pom+"</dependencies></project>")
	s.file(base+".jar", zipOf(s.T, name+".py", fmt.Sprintf("VERSION = %q\n", version)))
}

var comparisons = []comparison{
	// Flags, settings and their precedence.
	{line: "app.jar"},
	{line: "--class org.example.Other 'my job.jar' one --conf x=y"},
	{line: `app.jar 'a b' '"q"' $HOME a\b '' * 'héllo 日本語 😀'`},
	{line: "--class org.example.Inside spark-internal"},
	{line: "--name=Nightly --queue=small --driver-memory=2g --conf=spark.a=b=c -c spark.b= app.jar"},
	{line: "--name flag --conf spark.app.name=conf --conf spark.yarn.queue=default --queue small app.jar", env: "SPARK_YARN_APP_NAME=env"},
	{line: "--conf spark.a=1 --conf spark.a=2 --name one --name two --conf other.key=1 --conf spark.test.source=conf app.jar"},
	{line: "app.jar", env: "MASTER=yarn DEPLOY_MODE=cluster SPARK_YARN_APP_NAME=env SPARK_DRIVER_MEMORY=3g SPARK_EXECUTOR_MEMORY=2g SPARK_EXECUTOR_CORES=2"},
	{line: "--conf spark.master=yarn --conf spark.submit.deployMode=cluster app.jar", env: "MASTER=local DEPLOY_MODE=client"},
	{line: "--properties-file job.conf app.jar", env: "SPARK_DRIVER_MEMORY=3g"},
	{line: "--properties-file job.conf --conf spark.test.source=conf --driver-memory 600m app.jar"},
	{line: "--properties-file job.conf --load-spark-defaults app.jar", since: "4.0"},
	{line: "--extra-properties-file extra.conf --properties-file job.conf --extra-properties-file last.conf -c spark.test.first=2 app.jar", since: "4.2"},
	{line: "--properties-file saved.conf app.jar"},
	{line: `--conf 'spark.k={"a":{"b":1}}' --conf 'spark.text=héllo 😀' --conf spark.ui.port=4050 app.jar`},
	{line: "--supervise --total-executor-cores 8 --num-executors 5 --executor-cores 2 --executor-memory 3G --verbose app.jar"},
	{line: "--conf spark.driver.host=gateway --conf spark.authenticate=true app.jar"},
	{line: "--conf spark.hadoop.test.overridden=job --conf spark.hadoop.test.job=1 app.jar", env: "AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=made-up"},
	{line: "--conf spark.dynamicAllocation.enabled=true --num-executors 0 app.jar"},
	{line: "--conf spark.size=3g --conf spark.driver.memoryOverhead=${spark.size} --conf spark.yarn.tags=${env:TEAM} app.jar", env: "TEAM=blue"},

	// Sizes.
	{line: "--driver-memory 4G --driver-cores 2 app.jar"},
	{line: "--driver-memory 4096mb app.py"},
	{line: "--driver-memory 5000 app.jar"},
	{line: "--driver-memory 1572865k app.jar"},
	{line: "--conf spark.driver.memoryOverhead=1g --conf spark.yarn.driver.memoryOverhead=100 app.jar"},
	{line: "--conf spark.yarn.driver.memoryOverhead=700 --conf spark.yarn.am.memory=4g --conf spark.yarn.am.cores=3 app.jar"},
	{line: "--driver-memory 3001m --conf spark.driver.memoryOverheadFactor=0.35 app.jar", since: "3.3"},
	{line: "--driver-memory 5g --conf spark.driver.memoryOverheadFactor=0.2f --conf spark.executor.memoryOverheadFactor=.3D app.jar", since: "3.3"},
	{line: "--conf spark.driver.cores=+02 --conf spark.yarn.maxAppAttempts=３ app.jar"},
	{line: "--conf spark.driver.memoryOverheadFactor=0,2 app.jar", since: "3.3", refused: true},
	{line: "--conf spark.driver.minMemoryOverhead=600m app.jar", since: "4.0"},
	{line: "--driver-memory 7448m --executor-memory 7448m app.jar"},
	{line: "--driver-memory 7449m app.jar", refused: true},
	{line: "--executor-memory 7449m app.jar", refused: true},
	{line: "--executor-memory 7g --conf spark.yarn.executor.memoryOverhead=1025 app.jar", refused: true},
	{line: "--conf spark.memory.offHeap.enabled=true --conf spark.memory.offHeap.size=5g --conf spark.executor.pyspark.memory=1664m app.py"},
	{line: "--conf spark.memory.offHeap.enabled=true --conf spark.memory.offHeap.size=5g --conf spark.executor.pyspark.memory=1665m app.py", refused: true},
	{line: "--conf spark.memory.offHeap.size=9g --conf spark.executor.pyspark.memory=9g app.jar"},
	{line: "--conf spark.driver.resource.gpu.amount=3 --conf spark.driver.resource.fpga.amount=2 --conf spark.yarn.driver.resource.site/card.amount=5 app.jar"},
	{line: "--conf spark.yarn.driver.resource.yarn.io/gpu.amount=1 app.jar", refused: true},
	{line: "--driver-memory 1.5g app.jar", refused: true},
	{line: "--executor-cores 0 app.jar", refused: true},
	{line: "--num-executors 0 app.jar", refused: true},

	// The submission.
	{line: "--conf 'spark.yarn.tags=,a,b , c ,,a,d' --conf spark.yarn.maxAppAttempts=42 --conf spark.yarn.priority=1 app.jar"},
	{line: "--conf spark.yarn.applicationType=NIGHTLY --conf spark.yarn.am.attemptFailuresValidityInterval=1h app.jar"},
	{line: "--conf spark.yarn.am.nodeLabelExpression=masters --conf spark.yarn.unmanagedAM.enabled=true app.jar"},
	{line: "--conf spark.yarn.rolledLog.includePattern=out.* --conf spark.yarn.rolledLog.excludePattern=gc.* app.jar"},
	{line: "--conf spark.yarn.rolledLog.excludePattern=gc.* app.jar"},
	{line: "--conf spark.admin.acls=ann --conf spark.ui.view.acls=bo,cy --conf spark.modify.acls.groups=ops --conf spark.admin.acls.groups=adm app.jar"},

	// The JVM and its environment.
	{line: `--driver-java-options '-Dx="a b c" -Dh=$HOME -Did={{APP_ID}} -Dlog=<LOG_DIR>/x' --conf spark.driver.defaultJavaOptions=-Dx=first app.jar`},
	{line: "--driver-class-path /opt/a.jar:/opt/lib/* --driver-library-path /opt/native:/opt/more --conf spark.yarn.appMasterEnv.LD_LIBRARY_PATH=/opt/last app.jar"},
	{line: "--conf spark.driver.defaultExtraClassPath=/opt/first --driver-class-path /opt/second app.jar", since: "4.0"},
	{line: "--conf spark.yarn.user.classpath.first=true --jars libs/a.jar,local:/opt/b.jar app.jar"},
	{line: "--conf spark.yarn.populateHadoopClasspath=true app.jar", env: "SPARK_DIST_CLASSPATH=/opt/hadoop/a.jar:/opt/hadoop/lib/*"},
	{line: "--conf spark.yarn.populateHadoopClasspath=true --conf 'spark.hadoop.yarn.application.classpath=/y1, /y2' --conf spark.hadoop.mapreduce.application.classpath=/m app.jar"},
	{line: "--conf spark.yarn.config.gatewayPath=/gate --conf spark.yarn.config.replacementPath={{JAVA_HOME}}/node " +
		"--driver-class-path /gate/a.jar:/gate/b.jar --driver-library-path /gate/lib --conf spark.yarn.appMasterEnv.LD_LIBRARY_PATH=/gate app.jar", env: "SPARK_DIST_CLASSPATH=/gate/d.jar"},
	{line: "--conf 'spark.yarn.appMasterEnv.X=a b $HOME {{PWD}}' --conf spark.yarn.appMasterEnv.CLASSPATH=/opt/last --conf spark.yarn.appMasterEnv.SPARK_USER=bo app.jar"},
	{line: `--conf 'spark.yarn.appMasterEnv.X=$(echo "a  )" | tr a b).$((1+2)) \$(echo c)' --conf 'spark.yarn.appMasterEnv.PYTHONPATH=$(echo /d)' app.py '$(echo e)'`},

	// Files.
	{line: "--files a.txt#renamed.txt,file://@dir/b.txt,naïve.txt --archives pkg.zip,env*.zip#env --jars libs/*.jar app.jar"},
	{line: "--files a.txt,,b.txt, --jars local:/opt/a.jar,libs/b* --archives local:/opt/env.zip app.jar"},
	{line: "--conf spark.files=a.txt --files b.txt --conf spark.jars=libs/a.jar --conf spark.archives=pkg.zip#p app.jar"},
	{line: "--conf spark.yarn.dist.files=a.txt --files b.txt --conf spark.yarn.dist.jars=libs/b.jar --jars libs/a.jar#z.jar app.jar"},
	{line: "--jars libs/a.jar,libs/a.jar,other/a.jar app.jar"},
	{line: "--jars libs/a.jar,twin.jar --files a.txt#one.txt,twin.txt#two.txt app.jar"},
	{line: "--conf spark.yarn.jars=small/*.jar --jars twins/*.jar#mine.jar app.jar", differs: facts{"file mine.jar": "map["}, also: "mine.jar|secondary", row: "Two files with one base name and different `#aliases`"},
	{line: "--jars hiding.jar --driver-class-path hiding.jar app.jar"},
	{line: "--files libs/*,none-*.txt,empty.d app.jar"},
	{line: "--class org.example.Main local:/opt/app.jar"},
	{line: "--files @hdfs/remote.txt#r,@hdfs/*.none app.jar"},
	{line: "--files @web/a.txt#w --jars @web/libs/a.jar --archives @web/pkg.zip#p @web/app.jar"},
	{line: "--conf spark.yarn.archive=spark.zip app.jar"},
	{line: "--conf spark.yarn.jars=small/*.jar,local:/opt/one.jar,local:/opt/more/* app.jar"},
	{line: "--conf spark.yarn.archive=local:/opt/spark.zip app.jar", refused: true},
	{line: "--conf spark.yarn.jars=nowhere.jar app.jar", refused: true},
	{line: "--archives two*.zip#env app.jar", refused: true},
	{line: "--files a.txt,other/a.txt app.jar", refused: true},
	{line: "--files nope.txt app.jar", refused: true},
	{line: "--files @web/nope.txt app.jar", refused: true},
	{line: "'my job.jar'", refused: true},
	{line: "--class org.apache.spark.sql.hive.thriftserver.HiveThriftServer2 spark-internal", refused: true},
	{line: "--nope app.jar", refused: true},

	// Python.
	{line: "app.py one 'two words'"},
	{line: "--py-files mod.py,pkg.zip,pkg.egg,local:/opt/site.zip --class ignored.Main app.py", env: "PYTHONPATH=/opt/mine"},
	{line: "--conf spark.yarn.dist.pyFiles=file:@dir/pkg.zip --conf spark.submit.pyFiles=mod.py --conf spark.executorEnv.PYTHONPATH=/e --conf spark.yarn.appMasterEnv.PYTHONPATH=/d app.py"},
	{line: "--archives env-1.zip#env --conf spark.yarn.appMasterEnv.PYSPARK_DRIVER_PYTHON=python3.9 app.py", env: "PYSPARK_PYTHON=./env/bin/python PYSPARK_DRIVER_PYTHON=ipython"},
	{line: "app.py", env: "PYSPARK_ARCHIVES_PATH=local:/opt/pyspark.zip,@dir/pkg.zip"},
	{line: "--py-files pkg.zip app.jar"},

	// Maven packages.
	{line: "--conf spark.jars.packages=org.example:top:1.0 --jars libs/a.jar app.py"},
	{line: "--conf spark.jars.packages=org.example:top:1.0,org.example:secret:2.0 --conf spark.jars.excludes=org.example:left " +
		"--conf spark.jars.repositories=file://@dir/private --conf spark.jars.ivy=@dir/ivy app.jar"},

	// Deliberate differences.
	{line: "--conf spark.authenticate.secret=x app.jar", differs: facts{"setting spark.authenticate.secret": absent}, row: "`spark.authenticate.secret`"},
	{
		line: "--driver-library-path /opt/native app.jar", differs: facts{"env LD_LIBRARY_PATH": "/opt/native"},
		row: "`--driver-library-path` on a node without `LD_LIBRARY_PATH`",
	},
	{
		line:    "--packages org.example:secret:2.0 --conf spark.jars.ivySettings=@dir/ivysettings.xml app.jar",
		differs: facts{"setting spark.jars.packages": "secret", "setting spark.jars.ivySettings": "__ivy_settings__.xml"}, also: "file .*ivy",
		row: "`--packages` and `spark.jars.ivySettings` in the driver's settings",
	},
	{
		line: `app.jar '{"a":{"b":1}}' <LOG_DIR> a<CPS>b`, differs: facts{"arguments": `["{\"a\":{\"b\":1}}" "<LOG_DIR>" "a<CPS>b"]`},
		row: "`{{x}}`, `}}`, `<LOG_DIR>`, `<CPS>` or backticks in an argument",
	},
	{
		line: `--conf 'spark.yarn.appMasterEnv.X={"a":{"b":1}}' app.jar`, differs: facts{"env X": `{"a":{"b":1}}`},
		row: "JSON in `spark.yarn.appMasterEnv.*` or `spark.executorEnv.*`",
	},
	{
		line: "--conf 'spark.yarn.appMasterEnv.X=`echo a`' --driver-class-path '/$(echo b)' app.jar", differs: facts{"env X": "`echo a`", "env CLASSPATH": "/$(echo b)"},
		row: "Backticks in such a variable, or `$(command)` in a class path or library path",
	},
	{
		line: "--conf spark.executorEnv.a.b=1 app.jar", differs: facts{refusal: "spark.executorEnv.a.b"},
		row: "A missing file, an unknown queue, too many cores, a variable called `a.b`",
	},
	{line: "--files a.txt,other/a.txt#o app.jar", differs: facts{refusal: absent}, row: "Two files with one base name and different `#aliases`"},
	{line: "--files 'a.txt, b.txt' app.jar", differs: facts{refusal: absent}, row: "Blanks around a comma in `--files` and its like"},
	{line: "--files a.txt,a.txt app.jar", differs: facts{refusal: absent}, row: "The same file named twice"},
	{line: "--jars app.jar app.jar", differs: facts{"file app.jar": "map["}, also: "executor file app.jar", row: "One file in two lists"},
	{
		line: "--py-files app.py,mod.py app.py", differs: facts{"file __pyfiles__/app.py": "map["}, also: "executor file __pyfiles__/app.py",
		row: "One file in two lists",
	},
	{line: "--archives cut.tar app.jar", differs: facts{refusal: "cut.tar cannot be unpacked"}, row: "An archive that is cut short, or is no archive"},
	{line: "--files a.txt#x,b.txt#x app.jar", differs: facts{refusal: "both be called x"}, row: "Two files with one `#alias`"},
	{line: "--conf spark.yarn.dist.files=*.txt app.jar", differs: facts{refusal: absent}, row: "A glob in `spark.yarn.dist.*`"},
	{
		line: "--py-files pkg.zip#named.zip app.py", differs: facts{"env PYTHONPATH": "PWD/named.zip"}, also: "executorEnv.PYTHONPATH",
		row: "An `#alias`, or a `local:` module, in `--py-files`",
	},
	{
		line: "--jars 'my job.jar' app.jar", differs: facts{"setting spark.yarn.secondary.jars": "my%20job.jar"},
		row: "A blank in the name of one of `--jars`",
	},
	{
		line:    "--conf spark.yarn.dist.forceDownloadSchemes=hdfs,http --files @hdfs/remote.txt,@web/a.txt app.jar",
		differs: facts{"setting spark.yarn.dist.files": "@hdfs/remote.txt,@web/a.txt"}, row: "A file that `spark.yarn.dist.forceDownloadSchemes` covers",
	},
	{
		line: "--conf spark.yarn.appMasterEnv.PYTHONHASHSEED=7 app.py", differs: facts{"env PYTHONHASHSEED": "7"},
		row: "`spark.yarn.appMasterEnv.PYTHONHASHSEED`",
	},
}
