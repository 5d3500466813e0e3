package appmaster

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/bobbin/bobbin/internal/control"
	"github.com/bobbin/bobbin/internal/runkey"
	"github.com/bobbin/bobbin/internal/spark"
)

const (
	// followerWait is how long an attempt that is over waits for the submitter to connect at all.
	followerWait = 3 * time.Second
	// drainWait is how long followers get to read the rest of the output.
	drainWait = 30 * time.Second
)

// supervisor is an attempt's side of what its submitter does for it: it serves
// status and output, watches for the submitter's end, and keeps the run key.
// Of these only the key can fail a job.
type supervisor struct {
	*attempt
	spark.Supervision
	monitor *monitor

	server  *control.Server // nil if it could not listen
	runKey  *runkey.Key
	workers sync.WaitGroup
	stop    context.CancelFunc
	// awaitFollower returns once the submitter has connected, or has had its time.
	awaitFollower func()
}

// supervise must be followed by finish.
func (a *attempt) supervise(ctx context.Context) *supervisor {
	s := &supervisor{attempt: a, Supervision: a.app.Supervision(), monitor: newMonitor(), awaitFollower: func() {}}
	terminated := ctx.Done()
	ctx, s.stop = context.WithCancel(ctx)
	s.workers.Go(func() { s.monitor.noteMilestones(ctx) })

	stagingDir, staged := a.app.StagingDir()
	key, err := control.ParseKey(a.tokens.Secrets[control.SecretAlias])
	if !staged || err != nil {
		return s // the submitter is not ours
	}
	folder, err := control.FolderIn(ctx, a.fileSystems, stagingDir)
	if err != nil {
		a.log.Warn("the staging folder is out of reach", zap.Error(err))
		return s
	}
	if s.KillAfter > 0 {
		s.workers.Go(func() { s.watchSubmitter(ctx, folder) })
	}
	if s.server, err = control.Serve(key, a.host, s.Ports, s.monitor, a.logDir); err != nil {
		s.server = nil
		a.log.Warn("the control service is off", zap.Error(err))
		return s
	}
	s.workers.Go(func() {
		if err := folder.Announce(ctx, int(a.id.Number), net.JoinHostPort(a.host, strconv.Itoa(s.server.Port()))); err != nil {
			a.log.Warn("the control service's address is not announced", zap.Error(err))
		}
	})
	if s.StreamOutput {
		s.awaitFollower = sync.OnceFunc(func() {
			select {
			case <-s.server.Followed():
			case <-time.After(followerWait):
			case <-terminated:
			}
		})
	}
	return s
}

// claimRun must succeed before the driver of a job with a run key starts.
func (s *supervisor) claimRun(ctx context.Context) error {
	stagingDir, staged := s.app.StagingDir()
	if s.RunKey == "" || !staged {
		return nil
	}
	key, err := runkey.Open(ctx, s.fileSystems, spark.UserDirOf(stagingDir), s.RunKey)
	if err == nil {
		err = key.Start(ctx, s.id)
	}
	if err != nil {
		return fmt.Errorf("record the start under the key %q: %w", s.RunKey, err)
	}
	s.runKey = &key
	return nil
}

// watchSubmitter stops the job once its submitter has shown no life for KillAfter.
// Time in which the file system does not answer is not held against it.
func (s *supervisor) watchSubmitter(ctx context.Context, folder control.Folder) {
	var lastSign time.Time
	for lastChange := time.Now(); time.Since(lastChange) < s.KillAfter; {
		select {
		case <-time.After(s.KillAfter / 6):
		case <-ctx.Done():
			return
		}
		if sign, err := folder.LastSignOfLife(ctx); err != nil || !sign.Equal(lastSign) {
			lastSign, lastChange = sign, time.Now()
		}
	}
	s.monitor.Stop(fmt.Sprintf("Its submitter has been gone for %v, and --kill-on-exit was given.", s.KillAfter))
}

// finish follows the attempt's end. Once ctx has ended it waits for nothing.
func (s *supervisor) finish(ctx context.Context) {
	defer s.workers.Wait()
	defer s.stop()
	if summary := s.monitor.Monitor.Summary(); s.runKey != nil && summary.Final {
		if err := s.runKey.End(ctx, s.id.Application, summary.Result.JobExitCode); err != nil {
			s.log.Warn("the result is not recorded under the key", zap.Error(err))
		}
	}
	if s.server == nil {
		return
	}
	s.awaitFollower()
	// YARN's KILL, if it is coming, ends this soon enough.
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainWait)
	defer cancel()
	s.server.Drain(draining)
}
