package spark

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// docs/settings.md describes the keys in this file, and a test holds the two together.

const (
	ownPrefix  = "spark.bobbin."
	yarnPrefix = "spark.yarn."
)

const keyMaster, keyDeployMode = "spark.master", "spark.submit.deployMode"

// ownKeys are all of Bobbin's own settings.
var ownKeys = []string{
	"spark.bobbin.amDir", "spark.bobbin.amMemory", "spark.bobbin.amPorts", "spark.bobbin.attachPorts", "spark.bobbin.binary",
	"spark.bobbin.classArchives", "spark.bobbin.connectTimeout", "spark.bobbin.enabled", keyRunKey, keyKillOnExit,
	"spark.bobbin.killOnExit.grace", keyOptimiseAfter, keyShortJob, keyStartTimeout, keyStreamOutput, "spark.bobbin.timings",
}

// treatment is what becomes of a job that sets a key.
type treatment int

const (
	honoured treatment = iota
	// handedOver sends the job to Spark's own spark-submit.
	handedOver
	// warned is for a key that has nothing to act on. The job runs.
	warned
	// warnedInClientMode is for such a key that Spark, too, reads only in client mode.
	warnedInClientMode
	refused
)

// keyGroup is a set of keys that are treated alike, for one reason.
type keyGroup struct {
	treatment treatment
	reason    string
	// names follow "spark.yarn.". One that ends in a dot stands for all keys under it.
	names []string
}

// yarnKeys has every spark.yarn.* key of every supported Spark.
var yarnKeys = []keyGroup{
	{honoured, "", strings.Fields(`
		queue applicationType tags priority maxAppAttempts am.attemptFailuresValidityInterval unmanagedAM.enabled
		rolledLog.includePattern rolledLog.excludePattern
		am.memory am.memoryOverhead am.cores am.clientModeTreatDisconnectAsFailed am.clientModeExitOnError
		am.waitTime am.finalMessageLimit am.nodeLabelExpression appMasterEnv. metrics.namespace
		historyServer.address historyServer.allowTracking
		scheduler.heartbeat.interval-ms scheduler.initial-allocation.interval scheduler.reporterThread.maxFailures
		containerLauncherMaxThreads executor.nodeLabelExpression exclude.nodes executor.launch.excludeOnFailure.enabled
		shuffle.server.recovery.disabled
		am.resource. driver.resource. executor.resource. resourceGpuDeviceName resourceFpgaDeviceName
		archive jars dist.jars dist.files dist.archives dist.pyFiles dist.forceDownloadSchemes
		stagingDir preserve.staging.files submit.file.replication
		populateHadoopClasspath user.classpath.first config.gatewayPath config.replacementPath
		submit.waitAppCompletion report.interval clientLaunchMonitorInterval report.loggingFrequency includeDriverLogsLink
		keytab principal access.hadoopFileSystems access.namenodes kerberos.relogin.period kerberos.renewal.excludeHadoopFileSystems
		security.credentials. security.tokens.
		isPython user.jar secondary.jars app.id app.container.log.dir
		jar driver.memoryOverhead executor.memoryOverhead max.executor.failures max.worker.failures
		executor.failuresValidityInterval applicationMaster.waitTries blacklist.executor.launch.blacklisting.enabled`)},

	{handedOver, "settings that go to the ResourceManager with the tokens", []string{"am.tokenConfRegex"}},
	{handedOver, "Spark's own executor command", []string{"executor.oomKill.enabled"}},

	{warnedInClientMode, "the ApplicationMaster is not a JVM", []string{
		"am.extraJavaOptions", "am.defaultJavaOptions", "am.extraLibraryPath", "am.limitActiveProcessorCount.enabled",
	}},
	{warned, "Bobbin looks files up in its own way", []string{"client.statCache.preload.enabled", "client.statCache.preload.perDirectoryThreshold"}},
	{warned, "Spark itself does not act on it", []string{
		"am.port", "app.attemptId", "services", "credentials.file.retention.count", "credentials.file.retention.days", "isHadoopProvided",
	}},

	{refused, "it is a switch for Spark's own tests", []string{"launchContainers"}},
	{refused, "the submitter writes that list; name files with --files, --jars or --archives", []string{"cache."}},
}

// groupOf finds a spark.yarn.* key in yarnKeys.
func groupOf(key string) (group keyGroup, found bool) {
	name, ok := strings.CutPrefix(key, yarnPrefix)
	i := slices.IndexFunc(yarnKeys, func(group keyGroup) bool {
		return slices.ContainsFunc(group.names, func(known string) bool {
			return name == known || (strings.HasSuffix(known, ".") && strings.HasPrefix(name, known))
		})
	})
	if !ok || i < 0 {
		return keyGroup{}, false
	}
	return yarnKeys[i], true
}

// checkKeys sees to it that no setting meant for YARN or Bobbin goes unread without a word.
func (j *Job) checkKeys() {
	for _, key := range sortedKeys(j.settings) {
		group, known := groupOf(key)
		switch {
		case group.treatment == refused:
			j.fail("%s cannot be set, since %s", key, group.reason)
		case group.treatment == warned, group.treatment == warnedInClientMode && j.client:
			j.warn("%s has no effect, since %s", key, group.reason)
		case !known && !slices.Contains(ownKeys, key):
			j.checkUnknownKey(key)
		}
	}
}

// checkUnknownKey only warns outside Bobbin's own prefix, since sites and plug-ins have keys of their own.
func (j *Job) checkUnknownKey(key string) {
	switch lower := strings.ToLower(key); {
	case strings.HasPrefix(lower, ownPrefix):
		if meant := nearestKey(key, 4); meant != "" {
			j.fail("%s%q is not one of Bobbin's settings; did you mean %s?", j.origin(key), key, meant)
		} else {
			j.fail("%s%q is not one of Bobbin's settings, which are %s", j.origin(key), key, strings.Join(ownKeys, ", "))
		}
	case strings.HasPrefix(lower, yarnPrefix):
		if meant := nearestKey(key, 3); meant != "" {
			j.warn("%sneither Spark nor Bobbin reads %q; did you mean %s?", j.origin(key), key, meant)
		} else {
			j.warn("%sneither Spark nor Bobbin reads %q; the driver gets it as it is", j.origin(key), key)
		}
	default: // perhaps the slip is in the prefix
		if meant := nearestKey(key, 2); meant != "" {
			j.warn("%sneither Spark nor Bobbin reads %q; did you mean %s?", j.origin(key), key, meant)
		}
	}
}

// notUnderYARN are keys that people put under spark.yarn. by mistake.
var notUnderYARN = []string{
	"spark.driver.memory", "spark.driver.cores", "spark.executor.memory", "spark.executor.cores", "spark.executor.instances",
	"spark.executorEnv.", "spark.app.name",
}

// nearestKey returns the known key that the fewest edits lead to, or "" if that takes more than most. Case is free.
func nearestKey(key string, most int) (nearest string) {
	consider := func(spelled, meant string) {
		typed, rest := key, ""
		if strings.HasSuffix(spelled, ".") { // compare as many parts as the prefix has
			parts := strings.SplitAfterN(key, ".", strings.Count(spelled, ".")+1)
			rest = parts[len(parts)-1]
			typed = strings.TrimSuffix(key, rest)
		}
		if max(len(typed)-len(spelled), len(spelled)-len(typed)) > most {
			return
		}
		if edits := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(spelled)); edits <= most {
			nearest, most = meant+rest, edits-1
		}
	}
	for _, own := range ownKeys {
		consider(own, own)
	}
	for _, group := range yarnKeys {
		for _, name := range group.names {
			consider(yarnPrefix+name, yarnPrefix+name)
		}
	}
	for _, meant := range notUnderYARN {
		consider(yarnPrefix+strings.TrimPrefix(meant, "spark."), meant)
	}
	return nearest
}
