package appmaster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	"go.uber.org/zap"

	"github.com/bobbin/bobbin/am"
	"github.com/bobbin/bobbin/internal/control"
	"github.com/bobbin/bobbin/internal/spark"
	"github.com/bobbin/bobbin/yarn"
)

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
	driver := am.Remote{Connect: func(ctx context.Context) (io.ReadWriteCloser, error) {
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

// ServeUnmanaged is ServeDriver in the process beside the driver, for an application that has no container of its own.
func ServeUnmanaged(ctx context.Context, app *spark.Container, id yarn.AttemptID, amToken yarn.Token, driver am.Remote) am.Result {
	a := &attempt{id: id, app: app, amToken: amToken, log: zap.NewNop(), unmanaged: true}
	return a.run(ctx, func(*supervisor) am.Driver { return driver })
}
