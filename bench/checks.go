package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// submitConcurrently submits many jobs at once from cold caches. Their queue starts only one at a time.
func submitConcurrently(ctx context.Context, o options) (string, error) {
	l, err := openLab(ctx, o, 1)
	if err != nil {
		return "", err
	}
	defer l.close(ctx)
	var submits sync.WaitGroup
	errs, uploads, began := make([]error, o.submits), make([]int, o.submits), time.Now()
	for i := range o.submits {
		submits.Go(func() {
			output, err := l.command(ctx, bobbinNoWait, l.warm, "--queue", "small").CombinedOutput()
			if uploads[i] = strings.Count(string(output), "uploading spark-"); err != nil {
				errs[i] = fmt.Errorf("%w: %s", err, output)
			}
		})
	}
	submits.Wait()
	took := time.Since(began)
	if err := errors.Join(errs...); err != nil {
		return "", err
	}
	files, err := l.systems.Glob(ctx, *l.warm.staging.JoinPath(l.userName, ".bobbin", "cache", "v1", "*", "*"))
	if err != nil {
		return "", err
	}
	var names []string
	for _, file := range files {
		name := path.Base(file.Path)
		if strings.HasPrefix(name, "tried-") { // a marker in the index of a derived entry
			continue
		}
		if slices.Contains(names, name) || strings.Contains(file.Path, "/incoming-") {
			return "", fmt.Errorf("%s is one too many", &file)
		}
		names = append(names, name)
	}
	if !slices.Contains(names, filepath.Base(l.jobs)) {
		return "", fmt.Errorf("the cache holds %q, and not the job's jar", names)
	}
	slices.Sort(names)
	uploaders := len(slices.DeleteFunc(uploads, func(count int) bool { return count == 0 }))
	return fmt.Sprintf("all %d submits succeeded in %.0f s; %d uploaded Spark's jars; the cache holds one each of %s",
		o.submits, took.Seconds(), uploaders, strings.Join(names, ", ")), nil
}

// useEveryNode proves from class-load logs that an archive made on one NodeManager is used on two.
func useEveryNode(ctx context.Context, o options) (string, error) {
	o.cluster = ""
	l, err := openLab(ctx, o, 2)
	if err != nil {
		return "", err
	}
	defer l.close(ctx)
	if err := l.train(ctx, bobbinCluster); err != nil {
		return "", err
	}
	// Two executors of this size do not fit on one node.
	const logging = "extraJavaOptions=-Xlog:class+load:file=<LOG_DIR>/classes"
	if _, err := measure(ctx, l.command(ctx, bobbinCluster, l.warm, "--executor-memory", "4g",
		"--conf", "spark.driver."+logging, "--conf", "spark.executor."+logging)); err != nil {
		return "", err
	}
	var findings []string
	nodes := map[string]bool{}
	for _, folder := range l.lastLogs(ctx) {
		log, node := contentOf(filepath.Join(folder, "classes")), filepath.Base(filepath.Join(folder, "../../.."))
		if !strings.Contains(log, "org.apache.spark.SparkEnv source: shared objects file") {
			return "", fmt.Errorf("the JVM of %s did not use the archive", folder)
		}
		nodes[node] = true
		findings = append(findings, fmt.Sprintf("%d of %d on %s", strings.Count(log, "source: shared objects file"), strings.Count(log, "source: "), node))
	}
	if len(nodes) < 2 {
		return "", fmt.Errorf("the job ran on %d nodes", len(nodes))
	}
	return "classes that each JVM took from the archive: " + strings.Join(findings, ", "), nil
}
