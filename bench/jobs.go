package main

import (
	"path/filepath"
	"strconv"
)

// A job is the work that a contender is given.
type job struct {
	arguments func(*lab) []string
	// answer is part of what a good run prints.
	answer string
}

const (
	piAnswer    = "Pi is roughly 3.1"
	queryAnswer = "query milliseconds"
)

var (
	pi     = &job{answer: piAnswer, arguments: func(l *lab) []string { return []string{"--class", "Pi", l.jobs} }}
	piOnS3 = &job{answer: piAnswer, arguments: func(l *lab) []string { return append(l.s3Settings(), "--class", "Pi", "s3a://bucket/jobs.jar") }}
	heavy  = heavyJob(1)
	// long is meant to keep one executor busy for about five minutes.
	long  = heavyJob(4)
	mixed = &job{answer: queryAnswer, arguments: func(l *lab) []string {
		return []string{"--class", "Mixed", l.jobs, "2000000", l.remote.JoinPath("table").String()}
	}}
	frames = &job{answer: "answer 10 332833500", arguments: func(l *lab) []string {
		return []string{filepath.Join(l.checkout, "bench", "jobs", "frames.py")}
	}}
)

func heavyJob(times int64) *job {
	return &job{answer: queryAnswer, arguments: func(l *lab) []string {
		return []string{"--class", "Heavy", l.jobs, strconv.FormatInt(times*l.sqlRows, 10)}
	}}
}
