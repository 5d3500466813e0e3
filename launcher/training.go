package launcher

import (
	"context"
	"time"

	"github.com/bobbin/bobbin/internal/control"
	"github.com/bobbin/bobbin/internal/spark"
)

// trainingWait bounds what the submit of a training adds to that of a job.
const trainingWait = 20 * time.Second

// roomWait is the part of that for which the scheduler's figures are awaited.
const roomWait = 3 * time.Second

// startAndTrain is start for a Spark job, whose class-data archive may be yet to be made.
func (s *submitter) startAndTrain(ctx context.Context, job *spark.Job) (*Application, error) {
	app, err := s.start(ctx)
	if training := job.Training(); err == nil && training != nil && s.filesNeeded {
		s.planTraining(ctx, app, training)
	}
	return app, err
}

// planTraining has the job's class-data archive made: after the job, so that the two do
// not compete, or at once if nobody will be there to see it end.
func (s *submitter) planTraining(ctx context.Context, app *Application, training *spark.Training) {
	atOnce := app.detached && s.terms.AM == "am"
	train := func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, trainingWait)
		defer cancel()
		if s.hasRoom(ctx, training, !atOnce) {
			_ = s.train(ctx, training) // later jobs are only slower for it
		}
	}
	if atOnce {
		train(ctx)
	} else {
		app.afterSuccess = train
	}
}

// hasRoom is true also if the scheduler's figures cannot be read.
func (s *submitter) hasRoom(ctx context.Context, training *spark.Training, jobEnded bool) bool {
	ctx, cancel := context.WithTimeout(ctx, roomWait)
	defer cancel()
	web, err := s.webClient(s.terms.Hadoop)
	if err != nil {
		return true
	}
	root, err := web.Queues(ctx)
	return err != nil || training.HasRoom(root, s.user, jobEnded)
}

// train submits a training, and logs nothing: schedulers follow and kill every application id that they see.
func (s *submitter) train(ctx context.Context, training *spark.Training) error {
	job, err := training.Claim(ctx)
	if job == nil {
		return err
	}
	silent := *s.Launcher
	silent.log, silent.onUpload = nil, nil
	quiet := &submitter{Launcher: &silent, job: job, terms: job.Terms(), fileSystems: s.fileSystems, rm: s.rm, key: control.NewKey()}
	if err := quiet.checkFiles(ctx); err != nil {
		return err
	}
	_, err = quiet.start(ctx)
	return err
}
