// Package vendorsite lays Apache's Spark out as vendors do, for tests and the benchmark.
package vendorsite

// Vendor imitates the folders and settings of a distribution, with Apache's jars. Paths are
// below a folder of its own, for which texts have @root. @data is a folder on the cluster's file system.
type Vendor struct {
	Name string
	// homes are the copies of Spark. The first is the submitting machine's.
	homes []string
	// moved has the folders, from a home, of the jars that are not in jars/, by the start of their names.
	moved map[string]string
	// WithoutHadoop says that Spark was built with the profile hadoop-provided.
	WithoutHadoop bool
	// siteDir gets the cluster's site files, and hiveDir hive-site.xml.
	siteDir, hiveDir string
	sparkEnv         string
	// Defaults is its spark-defaults.conf.
	Defaults string
}

// dynamicAllocation is what every distribution turns on.
const dynamicAllocation = `
spark.dynamicAllocation.enabled  true
spark.shuffle.service.enabled    true
`

// All are the kinds of site that docs/sites.md describes.
var All = []Vendor{
	{
		Name: "cloudera", homes: []string{"gateway/parcels/CDH/lib/spark", "node/parcels/CDH/lib/spark"}, WithoutHadoop: true,
		moved:   map[string]string{"hadoop-client-": "../hadoop/client", "hive-": "hive"},
		siteDir: "etc/spark/conf/yarn-conf", hiveDir: "gateway/parcels/CDH/lib/hive/conf", // which the nodes lack
		sparkEnv: `
SELF=$(cd "$(dirname "$BASH_SOURCE")" && pwd)
export SPARK_HOME=@root/gateway/parcels/CDH/lib/spark
HADOOP_CONF_DIR=${HADOOP_CONF_DIR:-$SELF/yarn-conf}
LIB=@root/gateway/parcels/CDH/lib
export SPARK_DIST_CLASSPATH=$(printf '%s:' $LIB/hadoop/client/*.jar $LIB/spark/hive/*.jar)$LIB/hive/conf
PYSPARK_ARCHIVES_PATH=$(printf 'local:%s\n' $SPARK_HOME/python/lib/*.zip | paste -sd,)
`,
		Defaults: dynamicAllocation + `
spark.yarn.jars                        local:@root/gateway/parcels/CDH/lib/spark/jars/*,local:@root/gateway/parcels/CDH/lib/spark/hive/*
spark.yarn.config.gatewayPath          @root/gateway/parcels
spark.yarn.config.replacementPath      {{HADOOP_COMMON_HOME}}/../../..
spark.driver.extraLibraryPath          @root/gateway/parcels/CDH/lib/hadoop/lib/native
spark.executor.extraLibraryPath        @root/gateway/parcels/CDH/lib/hadoop/lib/native
spark.yarn.am.extraLibraryPath         @root/gateway/parcels/CDH/lib/hadoop/lib/native
spark.submit.deployMode                client
spark.eventLog.enabled                 true
spark.eventLog.dir                     @data
spark.driver.log.persistToDfs.enabled  true
spark.driver.log.dfsDir                @data
spark.yarn.historyServer.address       http://localhost:18088
spark.yarn.historyServer.allowTracking true
spark.extraListeners                   org.apache.spark.scheduler.StatsReportListener
spark.serializer                       org.apache.spark.serializer.KryoSerializer
spark.executorEnv.MKL_NUM_THREADS      1
`,
	},
	{
		Name: "dataproc", homes: []string{"usr/lib/spark"}, WithoutHadoop: true,
		moved:   map[string]string{"hadoop-client-": "../hadoop/client"},
		siteDir: "etc/hadoop/conf", hiveDir: "etc/hive/conf",
		sparkEnv: `
export HADOOP_CONF_DIR=@root/etc/hadoop/conf
SPARK_DIST_CLASSPATH="$SPARK_DIST_CLASSPATH:$HADOOP_CONF_DIR:@root/etc/hive/conf:@root/usr/lib/hadoop/client/*"
`,
		Defaults: dynamicAllocation + `
spark.yarn.jars                                local:@root/usr/lib/spark/jars/*
spark.yarn.tags                                dataproc_job_1,dataproc_master_index_0
spark.yarn.unmanagedAM.enabled                 true
spark.yarn.am.memory                           640m
spark.yarn.am.attemptFailuresValidityInterval  1h
spark.dynamicAllocation.minExecutors           1
spark.dynamicAllocation.maxExecutors           10000
spark.scheduler.minRegisteredResourcesRatio    0.0
spark.scheduler.mode                           FAIR
spark.ui.port                                  0
spark.rpc.message.maxSize                      512
spark.executorEnv.OPENBLAS_NUM_THREADS         1
`,
	},
	{
		Name: "emr", homes: []string{"usr/lib/spark"},
		moved:   map[string]string{"parquet-": "../../share/aws/emr/lib"},
		siteDir: "etc/hadoop/conf", hiveDir: "etc/spark/conf",
		sparkEnv: `
export SPARK_HOME=${SPARK_HOME:-@root/usr/lib/spark}
export HADOOP_CONF_DIR=${HADOOP_CONF_DIR:-@root/etc/hadoop/conf}
`,
		Defaults: dynamicAllocation + `
spark.yarn.jars                           local:@root/usr/lib/spark/jars/*
spark.driver.extraClassPath               @root/usr/lib/hadoop-lzo/lib/*:@root/etc/hadoop/conf:@root/usr/share/aws/emr/lib/*
spark.executor.extraClassPath             @root/usr/lib/hadoop-lzo/lib/*:@root/etc/hadoop/conf:@root/usr/share/aws/emr/lib/*
spark.driver.extraLibraryPath             @root/usr/lib/hadoop/lib/native:@root/usr/lib/hadoop-lzo/lib/native
spark.executor.extraLibraryPath           @root/usr/lib/hadoop/lib/native:@root/usr/lib/hadoop-lzo/lib/native
spark.driver.defaultJavaOptions           -XX:OnOutOfMemoryError='kill -9 %p'
spark.executor.defaultJavaOptions         -verbose:gc -XX:+UseParallelGC -XX:OnOutOfMemoryError='kill -9 %p'
spark.yarn.appMasterEnv.SPARK_PUBLIC_DNS  $(hostname -f)
spark.executorEnv.SPARK_PUBLIC_DNS        $(hostname -f)
spark.driver.memoryOverheadFactor         0.1875
spark.executor.memoryOverheadFactor       0.1875
`,
	},
	{
		Name: "without-hadoop", homes: []string{"opt/spark"}, WithoutHadoop: true,
		moved:   map[string]string{"hadoop-client-": "../hadoop/share/hadoop/client"},
		siteDir: "opt/hadoop/etc/hadoop", hiveDir: "opt/hadoop/etc/hadoop",
		sparkEnv: `
hadoop() { echo "@root/opt/hadoop/etc/hadoop:@root/opt/hadoop/share/hadoop/client/*"; }
export HADOOP_CONF_DIR=@root/opt/hadoop/etc/hadoop SPARK_DIST_CLASSPATH=$(hadoop classpath)
`,
		Defaults: "spark.yarn.jars local:@root/opt/spark/jars/*\n",
	},
}
