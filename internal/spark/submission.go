package spark

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bobbin/bobbin/yarn"
)

// describe returns the submission, less its id, files, command and environment.
func (j *Job) describe(user string) yarn.Submission {
	submission := yarn.Submission{
		Name:                 j.text("spark.app.name"),
		Type:                 cmp.Or(j.text("spark.yarn.applicationType"), "SPARK"),
		Queue:                j.queue(),
		AMSize:               j.amSize(),
		Unmanaged:            j.unmanaged(),
		AMNodeLabel:          j.text("spark.yarn.am.nodeLabelExpression"),
		MaxAttempts:          j.int("spark.yarn.maxAppAttempts", 0, 1),
		AttemptFailureWindow: j.duration("spark.yarn.am.attemptFailuresValidityInterval", 0),
		RolledLogInclude:     j.text("spark.yarn.rolledLog.includePattern"),
	}
	if j.has("spark.yarn.priority") {
		submission.Priority = new(j.int("spark.yarn.priority", 0, math.MinInt32))
	}
	if submission.RolledLogInclude != "" {
		submission.RolledLogExclude = j.text("spark.yarn.rolledLog.excludePattern")
	}
	// Java clients look tags up in lower case.
	submission.Tags = splitList(strings.ToLower(j.text("spark.yarn.tags")), ",")
	slices.Sort(submission.Tags)
	submission.Tags = slices.Compact(submission.Tags)
	submission.AM.ViewACL, submission.AM.ModifyACL = j.acls(user)
	return submission
}

func (j *Job) amSize() yarn.Resource {
	if j.client {
		return j.launcherSize()
	}
	size := j.jvmSize("driver").container()
	size.MemoryMB += j.amAllowance()
	return size
}

// amEnv returns the environment of the ApplicationMaster, which its driver inherits.
func (j *Job) amEnv(user, stagingDir string) Env {
	env := j.containerEnv("spark.yarn.appMasterEnv.")
	env[envStagingDir] = stagingDir
	env[envUser] = cmp.Or(env[envUser], j.env[envUser], user)
	env[envPreferIPv6] = cmp.Or(env[envPreferIPv6], "false")
	Settings(env).setDefault(envDistClassPath, j.env[envDistClassPath])
	if j.client {
		return env
	}
	if j.pythonPath != "" {
		env["PYTHONPATH"] = joinPaths(env["PYTHONPATH"], j.pythonPath)
	}
	for _, name := range []string{"PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON"} {
		Settings(env).setDefault(name, j.env[name])
	}
	Settings(env).setDefault(envHashSeed, j.env.hashSeed())
	return env
}

// Fit refuses a job whose driver or executors are larger than the cluster's largest container.
func (j *Job) Fit(largest yarn.Resource) error {
	j.largestMB = largest.MemoryMB
	j.warnOfUnknownResources(largest)
	if size := j.amSize(); j.client && (size.MemoryMB > largest.MemoryMB || size.VCores > largest.VCores) {
		return fmt.Errorf("the ApplicationMaster needs %d MB and %d cores, but the cluster's largest container has %d MB and %d cores; "+
			"lower spark.yarn.am.memory or spark.yarn.am.cores", size.MemoryMB, size.VCores, largest.MemoryMB, largest.VCores)
	}
	if err := j.jvmSize("driver").fit("driver", largest); err != nil && !j.client {
		return err
	}
	return j.executorSizes().standard.fit("executor", largest)
}

// warnOfUnknownResources names what YARN would leave out of its containers without a word.
func (j *Job) warnOfUnknownResources(largest yarn.Resource) {
	asked := slices.Concat(sortedKeys(j.amSize().Custom), sortedKeys(j.executorSizes().standard.custom))
	slices.Sort(asked)
	for _, name := range slices.Compact(asked) {
		if _, known := largest.Custom[name]; !known {
			j.warn("the cluster has no resource called %q, so containers come without it; it has %s", name,
				strings.Join(append([]string{"memory", "cores"}, sortedKeys(largest.Custom)...), ", "))
		}
	}
}

func (s jvmSize) fit(role string, largest yarn.Resource) error {
	switch needed := s.container(); {
	case needed.MemoryMB > largest.MemoryMB:
		parts := fmt.Sprintf("%d heap + %d overhead", s.heap, s.overhead)
		if s.offHeap > 0 {
			parts += fmt.Sprintf(" + %d off-heap", s.offHeap)
		}
		if s.python > 0 {
			parts += fmt.Sprintf(" + %d for Python", s.python)
		}
		return fmt.Errorf("the %s needs %d MB (%s), but the cluster's largest container has %d MB; "+
			"lower --%[1]s-memory, or have yarn.scheduler.maximum-allocation-mb raised", role, needed.MemoryMB, parts, largest.MemoryMB)
	case needed.VCores > largest.VCores:
		return fmt.Errorf("the %s needs %d cores, but the cluster's largest container has %d; "+
			"lower --%[1]s-cores, or have yarn.scheduler.maximum-allocation-vcores raised", role, needed.VCores, largest.VCores)
	}
	return nil
}
