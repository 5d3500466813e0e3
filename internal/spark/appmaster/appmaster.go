// Package appmaster runs one attempt of a Spark application inside a YARN
// container. It connects what package spark knows to the lifecycle in package am.
package appmaster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/bobbin/bobbin/am"
	"github.com/bobbin/bobbin/internal/control"
	"github.com/bobbin/bobbin/internal/credentials"
	"github.com/bobbin/bobbin/internal/filesystem"
	"github.com/bobbin/bobbin/internal/spark"
	"github.com/bobbin/bobbin/internal/version"
	"github.com/bobbin/bobbin/nmclient"
	"github.com/bobbin/bobbin/rmclient"
	"github.com/bobbin/bobbin/yarn"
)

const (
	envTokenFile = "HADOOP_TOKEN_FILE_LOCATION"
	// nameNodeWait outlasts a failover.
	nameNodeWait = time.Minute
	// historyWait bounds the question about earlier attempts, which has a fair answer without the ResourceManager.
	historyWait = 5 * time.Second
	// diagnosticsMargin leaves room for what the ResourceManager adds.
	diagnosticsMargin = 256
)

// attempt is an ApplicationMaster's surroundings.
type attempt struct {
	id      yarn.AttemptID
	app     *spark.Container
	tokens  credentials.Set
	amToken yarn.Token
	log     *zap.Logger
	// host and logDir are the container's.
	host, logDir string
	fileSystems  *filesystem.Set
	// unmanaged says that this is the only attempt there will be.
	unmanaged bool
}

// RunDriver runs the application's driver in this container.
func RunDriver(ctx context.Context, args spark.AMArgs, env spark.Env) (am.Result, error) {
	a, err := open(args, env)
	if err != nil {
		return am.Result{}, err
	}
	return a.run(ctx, func(s *supervisor) am.Driver {
		driver, err := a.prepareDriver(env["PWD"])
		if err == nil {
			err = s.claimRun(ctx)
		}
		driver.Stdout, driver.Stderr, driver.Err = os.Stdout, os.Stderr, err
		return driver
	}), nil
}

func open(args spark.AMArgs, env spark.Env) (*attempt, error) {
	container, err := yarn.ParseContainerID(env["CONTAINER_ID"])
	if err != nil {
		return nil, errors.New("this program runs only in a YARN container, and CONTAINER_ID names none; use bobbin submit")
	}
	firstLogDir, _, _ := strings.Cut(env["LOG_DIRS"], ",")
	args.LogDir = cmp.Or(args.LogDir, firstLogDir)
	a := &attempt{id: container.Attempt, host: env["NM_HOST"], logDir: args.LogDir}
	if a.log, err = openLog(args.LogDir); err != nil {
		return nil, err
	}
	a.log.Info("starting", zap.Stringer("attempt", a.id), zap.String("version", version.Current()))

	data, err := os.ReadFile(env[envTokenFile])
	if err == nil {
		a.tokens, err = credentials.Parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read the container's tokens: %w", err)
	}
	var found bool
	if a.amToken, found = a.tokens.AMToken(); !found {
		return nil, errors.New("this container has no token for the ResourceManager, so it is not an ApplicationMaster's")
	}

	if a.app, err = spark.OpenContainer(args, env, a.id); err != nil {
		return nil, err
	}
	debug.SetMemoryLimit(a.app.MemoryLimit())
	return a, nil
}

// prepareDriver gives the driver a private folder, and every token but the one that would let it act as us.
func (a *attempt) prepareDriver(workDir string) (am.Subprocess, error) {
	privateDir := filepath.Join(workDir, "__bobbin_driver__")
	if err := os.Mkdir(privateDir, 0o700); err != nil {
		return am.Subprocess{}, err
	}
	driver, err := a.app.Driver(privateDir)
	if err != nil {
		return driver, err
	}
	env := spark.ParseEnv(driver.Env)
	delete(env, envTokenFile)
	allowed := a.tokens.ForContainers()
	delete(allowed.Secrets, control.SecretAlias)
	if tokens := allowed.Marshal(); len(tokens) > 0 {
		env[envTokenFile] = filepath.Join(privateDir, "tokens")
		err = os.WriteFile(env[envTokenFile], tokens, 0o600)
	}
	driver.Env = env.Pairs()
	return driver, err
}

func (a *attempt) run(ctx context.Context, driver func(*supervisor) am.Driver) am.Result {
	site := a.app.YARN
	scheduler := rmclient.NewScheduler(rmclient.Options{
		Addresses: site.SchedulerAddresses, Protection: site.Protection, MaxWait: site.MaxWait, Logger: a.log,
	}, a.amToken)
	defer scheduler.Close()
	nodes := nmclient.New(nmclient.Options{Protection: site.Protection, MaxWait: site.NodeMaxWait, Logger: a.log})
	defer nodes.Close()
	a.fileSystems = filesystem.NewSet(a.app.Hadoop, filesystem.Options{User: a.app.User(), MaxWait: nameNodeWait})
	defer func() { _ = a.fileSystems.Close() }()
	supervisor := a.supervise(ctx)
	defer supervisor.finish(ctx)

	// The ResourceManager would cut off the start, which holds the exit code and the cause.
	policy := a.app.Policy()
	policy.DiagnosticsLimit = min(policy.DiagnosticsLimit, site.DiagnosticsLimit-diagnosticsMargin)

	return am.Run(ctx, am.Options{
		Driver: driver(supervisor),
		Plan: func(ctx context.Context, ready am.Ready) (am.Plan, error) {
			return a.app.Plan(ctx, a.fileSystems, ready)
		},
		Scheduler:     scheduler,
		Nodes:         nodes,
		Policy:        policy,
		Racks:         a.rackFinder(),
		IsLastAttempt: a.isLast,
		Verdict:       a.app.Verdict,
		CleanUp: func(ctx context.Context) error {
			supervisor.awaitFollower() // it finds us through the staging folder
			return a.app.CleanUp(ctx, a.fileSystems)
		},
		Monitor: supervisor.monitor.Monitor,
		Logger:  a.log,
	})
}

// client opens the ResourceManager's port for submitters, which knows what the scheduler's does not.
func (a *attempt) client() *rmclient.Client {
	return rmclient.New(rmclient.Options{
		Addresses: a.app.YARN.ClientAddresses, User: a.app.User(), Protection: a.app.YARN.Protection, MaxWait: historyWait,
	})
}

func (a *attempt) isLast(ctx context.Context) bool {
	if a.unmanaged {
		return true
	}
	var earlier []yarn.AttemptReport
	if a.id.Number > 1 {
		rm := a.client()
		defer rm.Close()
		var err error
		if earlier, err = rm.Attempts(ctx, a.id.Application); err != nil {
			a.log.Warn("earlier attempts are unknown, so all count as failures", zap.Error(err))
		}
	}
	return a.app.AttemptLimit().IsLast(time.Now(), int(a.id.Number), earlier)
}
