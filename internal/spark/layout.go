package spark

// The links in a container's working directory. Spark's own code looks for the
// first five, and other submitters lay them out too.
const (
	appJarLink  = "__app__.jar"
	libsLink    = "__spark_libs__"
	confLink    = "__spark_conf__"
	pyFilesLink = "__pyfiles__"
	tmpLink     = "tmp"
	bobbinLink  = "__bobbin__"
	classesLink = bobbinLink + "/classes"
)

// The entries of the archive that is unpacked at confLink.
const (
	hadoopConfEntry = "__hadoop_conf__"
	mergedSiteEntry = "__spark_hadoop_conf__.xml"
	settingsEntry   = "__spark_conf__.properties"
	distCacheEntry  = "__spark_dist_cache__.properties"
	amArgsEntry     = "__am_args__"
)

// workDir is the container's working directory, in a launchscript template.
const workDir = "{{PWD}}"

// Variables in the ApplicationMaster's environment.
const (
	envStagingDir    = "SPARK_YARN_STAGING_DIR"
	envUser          = "SPARK_USER"
	envPreferIPv6    = "SPARK_PREFER_IPV6"
	envDistClassPath = "SPARK_DIST_CLASSPATH"
)
