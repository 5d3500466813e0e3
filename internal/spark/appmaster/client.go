package appmaster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/bobbin/bobbin/am"
	"github.com/bobbin/bobbin/internal/control"
	"github.com/bobbin/bobbin/internal/credentials"
	"github.com/bobbin/bobbin/internal/spark"
	"github.com/bobbin/bobbin/yarn"
)

// driverPatience is less than the usual spark.yarn.am.waitTime, so that a driver behind a firewall is not taken for a slow one.
const driverPatience = time.Minute

// ServeDriver runs executors for a driver outside the cluster.
func ServeDriver(ctx context.Context, args spark.AMArgs, env spark.Env) (am.Result, error) {
	a, err := open(args, env)
	if err != nil {
		return am.Result{}, err
	}
	key, err := control.ParseKey(a.tokens.Secrets[control.SecretAlias])
	if err != nil {
		return am.Result{}, err
	}
	driver := am.Remote{Patience: driverPatience, Connect: func(ctx context.Context) (io.ReadWriteCloser, error) {
		stream, err := control.DialAttach(ctx, key, args.Attach, int(a.id.Number))
		switch {
		case errors.Is(err, syscall.ECONNREFUSED):
			return nil, fmt.Errorf("%w, or a firewall shuts its port (see spark.bobbin.attachPorts): %w", am.ErrDriverGone, err)
		case err != nil:
			return nil, fmt.Errorf("%w; the nodes must reach spark.driver.host on one of spark.bobbin.attachPorts", err)
		}
		return stream, nil
	}}
	return a.run(ctx, func(*supervisor) am.Driver { return driver }), nil
}

// Unmanaged is an attempt that has no container of its own.
type Unmanaged struct {
	App     *spark.Container
	ID      yarn.AttemptID
	AMToken yarn.Token
	// Key and Host are for the control service.
	Key  control.Key
	Host string
	// Warn gets the lines of the log that tell of trouble.
	Warn func(line string)
}

// Serve is ServeDriver in the process beside the driver.
func (u Unmanaged) Serve(ctx context.Context, driver am.Remote) am.Result {
	a := &attempt{
		id: u.ID, app: u.App, amToken: u.AMToken, host: u.Host, log: warningLog(u.Warn), unmanaged: true,
		tokens: credentials.Set{Secrets: map[string][]byte{control.SecretAlias: u.Key.Bytes()}},
	}
	return a.run(ctx, func(*supervisor) am.Driver { return driver })
}
