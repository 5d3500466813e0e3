package launcher

import (
	"context"
	"time"

	"github.com/bobbin/bobbin/internal/control"
	"github.com/bobbin/bobbin/internal/spark"
)

// trainingWait bounds what the submit of a training adds to that of a job.
const trainingWait = 20 * time.Second

// planTraining has the job's class-data archive made: after the job, so that the two do
// not compete, or at once if nobody will be there to see it end.
func (s *submitter) planTraining(ctx context.Context, app *Application, training *spark.Training) {
	train := func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, trainingWait)
		defer cancel()
		_ = s.train(ctx, training) // later jobs are only slower for it
	}
	if app.detached && s.job.AMName() == "am" {
		train(ctx)
	} else {
		app.afterSuccess = train
	}
}

// train submits a training, and logs nothing: schedulers follow and kill every application id that they see.
func (s *submitter) train(ctx context.Context, training *spark.Training) error {
	job, err := training.Claim(ctx)
	if job == nil {
		return err
	}
	quiet := &submitter{Launcher: &Launcher{env: s.env, user: s.user}, job: job, fileSystems: s.fileSystems, rm: s.rm, key: control.NewKey()}
	if err := quiet.checkFiles(ctx); err != nil {
		return err
	}
	_, err = quiet.start(ctx)
	return err
}
