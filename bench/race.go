package main

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin/bobbin/internal/spark/cds"
	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/test/support/s3server"
	"github.com/bobbin/bobbin/yarn"
)

// A contender is one way to run a job. It has no settings but those that its name calls for.
type contender struct {
	name string
	// stock is Spark's own spark-submit, and tuned gives that Spark's jars in HDFS.
	stock, tuned bool
	flags        string
	// sql, if set, is the class that runs queries in place of Pi.
	sql string
	// onS3 takes the job's jar from a local S3 server.
	onS3 bool
	// cold starts each run with empty caches.
	cold bool
	// echo, if set, gives the command that runs two containers of echo, in the place of any Spark job.
	echo func(*lab) []string
}

const (
	inCluster = "--master yarn --deploy-mode cluster"
	asClient  = "--master yarn --deploy-mode client"
	noWait    = inCluster + " --conf spark.yarn.submit.waitAppCompletion=false"
)

var (
	bobbinCluster = &contender{name: "Bobbin", flags: inCluster}
	bobbinShort   = &contender{name: "Bobbin, short job", flags: inCluster + " --short-job"}
	bobbinClient  = &contender{name: "Bobbin, client mode", flags: asClient}
	bobbinNoWait  = &contender{name: "Bobbin, not waiting", flags: noWait}
	bobbinCold    = &contender{name: "Bobbin, cold", flags: inCluster, cold: true}
	bobbinSQL     = &contender{name: "Bobbin, query", flags: inCluster, sql: "Heavy"}
	bobbinMixed   = &contender{name: "Bobbin, queries", flags: inCluster, sql: "Mixed"}
	bobbinS3      = &contender{name: "Bobbin, jar on s3a", flags: inCluster, onS3: true}

	stockDefaults = &contender{name: "stock defaults", stock: true, flags: inCluster}
	stockTuned    = &contender{name: "tuned stock", stock: true, tuned: true, flags: inCluster}
	stockClient   = &contender{name: "tuned stock, client mode", stock: true, tuned: true, flags: asClient}
	stockNoWait   = &contender{name: "tuned stock, not waiting", stock: true, tuned: true, flags: noWait}
	stockSQL      = &contender{name: "tuned stock, query", stock: true, tuned: true, flags: inCluster, sql: "Heavy"}
	stockMixed    = &contender{name: "tuned stock, queries", stock: true, tuned: true, flags: inCluster, sql: "Mixed"}
	stockS3       = &contender{name: "tuned stock, jar on s3a", stock: true, tuned: true, flags: inCluster, onS3: true}
	stockLocal    = &contender{name: "stock local[2]", stock: true, flags: "--master local[2]"}
)

// race runs the rows' contenders in turn, round after round.
func race(ctx context.Context, o options, rows []row) (map[*contender][]sample, error) {
	var contenders []*contender
	for _, r := range rows {
		for _, c := range []*contender{r.bobbin, r.peer} {
			if !slices.Contains(contenders, c) {
				contenders = append(contenders, c)
			}
		}
	}
	l, err := openLab(ctx, o, 1)
	if err != nil {
		return nil, err
	}
	defer l.close(ctx)
	if err := l.warmUp(ctx, contenders); err != nil {
		return nil, fmt.Errorf("warm up: %w", err)
	}
	samples := map[*contender][]sample{}
	for round := range o.rounds {
		for _, c := range contenders {
			s, err := l.runOnce(ctx, c)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			log.Printf("round %d, %s: %.2f s, %.1f s of CPU", round+1, c.name, s.wall.Seconds(), s.cpu.Seconds())
			samples[c] = append(samples[c], s)
		}
	}
	return samples, nil
}

// warmUp fills the caches that the contenders would have on any day but their first.
func (l *lab) warmUp(ctx context.Context, contenders []*contender) error {
	if slices.ContainsFunc(contenders, func(c *contender) bool { return c.tuned }) {
		log.Print("warming up tuned stock")
		if err := l.uploadSparkArchive(ctx); err != nil {
			return err
		}
		if _, err := l.runOnce(ctx, stockTuned); err != nil {
			return err
		}
	}
	if slices.Contains(contenders, bobbinS3) {
		if err := l.serveS3(); err != nil {
			return err
		}
	}
	if err := l.warmUpEchoes(ctx, contenders); err != nil {
		return err
	}
	if !slices.ContainsFunc(contenders, func(c *contender) bool { return !c.stock && !c.cold && c.echo == nil }) {
		return nil
	}
	log.Print("warming up Bobbin")
	if err := l.train(ctx, slices.Contains(contenders, bobbinClient)); err != nil {
		return err
	}
	_, err := l.runOnce(ctx, bobbinCluster) // the node fetches the archive
	if err != nil || l.s3 == nil {
		return err
	}
	if _, err := l.runOnce(ctx, bobbinS3); err != nil {
		return err
	}
	return await(ctx, "the helper's class-data archive", func() (bool, error) {
		made, err := filepath.Glob(filepath.Join(l.warm.cache, "bobbin", "helper-classes", "*", "classes.jsa"))
		return len(made) > 0, err
	})
}

// train runs a first job, and waits for the class-data archives that follow it.
func (l *lab) train(ctx context.Context, client bool) error {
	first := bobbinCluster
	if client {
		first = bobbinClient
	}
	if _, err := measure(ctx, l.command(ctx, first, l.warm)); err != nil {
		return err
	}
	if err := await(ctx, "the class-data archives", func() (bool, error) {
		made, _ := filepath.Glob(filepath.Join(l.warm.cache, "bobbin", "classes", "*", "classes.jsa"))
		alive, err := l.alive(ctx)
		return len(alive) == 0 && (len(made) > 0 || !client), err
	}); err != nil {
		return err
	}
	reports, err := l.rm.List(ctx, rmclient.Filter{})
	if !slices.ContainsFunc(reports, func(r yarn.Report) bool { return r.Type == cds.TrainingType && r.FinalStatus == yarn.StatusSucceeded }) {
		log.Print("warning: no training has succeeded, so the rows measure Bobbin without its archive")
	}
	return err
}

// runOnce leaves the cluster as idle as it found it.
func (l *lab) runOnce(ctx context.Context, c *contender) (sample, error) {
	who := l.warm
	if c.cold {
		who = l.newUser()
		defer l.forget(ctx, who)
	}
	s, err := measure(ctx, l.command(ctx, c, who))
	if err != nil {
		return s, err
	}
	// That is a job which was not waited for, or the training after a cold one.
	if err := l.killAll(ctx); err != nil {
		return s, err
	}
	s.cpu += awaitQuiet(ctx)
	if c.echo != nil {
		return s, l.checkEchoes(ctx)
	}
	output := s.stdout
	if strings.HasPrefix(c.flags, inCluster) {
		output = l.driverOutput(ctx)
	}
	if c.sql != "" {
		s.query, err = queryTime(output)
	} else if c.flags != noWait && !strings.Contains(output, "Pi is roughly 3.1") {
		err = fmt.Errorf("the job printed no result: %q", output)
	}
	return s, err
}

func (l *lab) arguments(c *contender, who user, extra ...string) []string {
	if c.echo != nil {
		return c.echo(l)
	}
	arguments := slices.Concat([]string{l.bobbin, "submit"}, strings.Fields(c.flags), extra)
	if c.stock {
		arguments = append([]string{filepath.Join(l.spark, "bin", "spark-submit")}, arguments[2:]...)
	}
	if c.tuned {
		arguments = append(arguments, "--conf", "spark.yarn.archive="+l.sparkArchive())
	}
	arguments = append(arguments, "--name", l.tag, "--conf", "spark.yarn.stagingDir="+who.staging.String())
	if c.onS3 {
		for _, setting := range s3server.Settings(l.s3.URL) {
			arguments = append(arguments, "--conf", setting)
		}
		return append(arguments, "--class", "Pi", "s3a://bucket/jobs.jar")
	}
	switch c.sql {
	case "Heavy":
		return append(arguments, "--class", c.sql, l.jobs, strconv.FormatInt(l.sqlRows, 10))
	case "Mixed":
		return append(arguments, "--class", c.sql, l.jobs, "2000000", l.remote.JoinPath("table").String())
	}
	return append(arguments, "--class", "Pi", l.jobs)
}
