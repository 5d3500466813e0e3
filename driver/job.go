package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/bobbin/bobbin/internal/link/handoff"
)

// Job is a driver's hold on its job. Its methods are safe for concurrent use.
type Job struct {
	host string
	// alive is canceled, by lose, when the ApplicationMaster is gone.
	alive context.Context
	lose  context.CancelCauseFunc

	// writing is taken before mu, and never by listen: a blocked write must not stop the reading.
	writing sync.Mutex
	writer  *handoff.Writer
	ready   *handoff.Ready

	mu      sync.Mutex
	tracker *tracker
	// changed is closed and replaced after each message.
	changed chan struct{}
}

// Options are what a driver tells its workers.
type Options struct {
	// Port is where the driver listens on [Job.Host], if it does. Workers get both as BOBBIN_DRIVER.
	Port int
	// WorkerEnv holds further variables for every worker.
	WorkerEnv map[string]string
}

var errNotReady = errors.New("call Job.Ready first, and wait for it to return")

// Host is the name under which workers can reach this process. Listen there.
func (j *Job) Host() string { return j.host }

// Ready lets the workers start, and blocks until the ApplicationMaster has asked YARN for them.
// Call it once, before Scale, Kill, Progress and NextEvent.
func (j *Job) Ready(ctx context.Context, options Options) error {
	if err := options.check(); err != nil {
		return err
	}
	if err := j.announce(handoff.Ready{Host: j.host, Port: options.Port, WorkerEnv: maps.Clone(options.WorkerEnv)}); err != nil {
		return err
	}
	return j.await(ctx, func(t *tracker) bool { return t.resumed })
}

func (o Options) check() error {
	if o.Port < 0 || o.Port > math.MaxUint16 {
		return fmt.Errorf("the port is %d; give one from 0 to 65535", o.Port)
	}
	for name, value := range o.WorkerEnv {
		if name == "" || strings.Contains(name, "=") || strings.Contains(name+value, "\x00") {
			return fmt.Errorf("%q cannot be a worker's variable: it needs a name without =, and no NUL in name or value", name)
		}
	}
	return nil
}

// Roles returns how many workers each role is to have, by its name. It is empty before Ready.
func (j *Job) Roles() map[string]int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return maps.Clone(j.tracker.counts)
}

// Workers returns those of a role that run now, by rank. It may be ahead of NextEvent.
func (j *Job) Workers(role string) ([]Worker, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, err := j.tracker.profile(role); err != nil {
		return nil, err
	}
	workers := slices.DeleteFunc(slices.Collect(maps.Values(j.tracker.running)), func(w Worker) bool { return w.Role != role })
	slices.SortFunc(workers, func(a, b Worker) int { return cmp.Or(a.Rank-b.Rank, a.ID-b.ID) })
	return workers, nil
}

// Scale sets how many workers a role is to have, and does not wait for them. A lower count
// drops the ranks that are done or were just killed, and then the highest.
func (j *Job) Scale(role string, count int) error {
	if count < 0 || count > math.MaxInt32 {
		return fmt.Errorf("role %q cannot have %d workers", role, count)
	}
	return j.request(func(t *tracker) (handoff.Message, error) {
		profile, err := t.profile(role)
		if err != nil {
			return nil, err
		}
		t.counts[role] = count
		return handoff.Want{Profiles: []handoff.Profile{{ID: profile, Count: count}}}, nil
	})
}

// Kill ends a worker, if it still runs, and does not wait for that. The role's count stays, so another takes its rank.
func (j *Job) Kill(worker Worker) error {
	return j.request(func(*tracker) (handoff.Message, error) { return handoff.Kill{Executors: []int{worker.ID}}, nil })
}

// Progress shows how far the job has come, as a fraction from 0 to 1 and in words. Other numbers are clamped.
func (j *Job) Progress(fraction float64, text string) error {
	progress := handoff.Progress{Text: shortened(text)}
	if fraction > 0 { // NaN is not
		progress.Permille = int(min(fraction, 1) * 1000)
	}
	return j.request(func(*tracker) (handoff.Message, error) { return progress, nil })
}

// NextEvent blocks for the oldest event that it has not yet returned. Events wait until they
// are asked for, and a driver need not ask.
func (j *Job) NextEvent(ctx context.Context) (event Event, err error) {
	waitErr := j.await(ctx, func(t *tracker) bool {
		if !t.resumed {
			err = errNotReady
		} else if len(t.events) > 0 {
			event, t.events = t.events[0], t.events[1:]
		}
		return event != nil || err != nil
	})
	return event, cmp.Or(err, waitErr)
}

// await calls done, under the lock, after each message until it returns true.
func (j *Job) await(ctx context.Context, done func(*tracker) bool) error {
	for {
		// Taken first, so that done sees all that came before the end.
		stopped := cmp.Or(context.Cause(j.alive), context.Cause(ctx))
		j.mu.Lock()
		finished, changed := done(j.tracker), j.changed
		j.mu.Unlock()
		if finished {
			return nil
		}
		if stopped != nil {
			return stopped
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-j.alive.Done():
		}
	}
}

// listen reads until the ApplicationMaster is gone, and returns why.
func (j *Job) listen(in io.Reader) error {
	if err := handoff.Receive(in, j.hear); err != nil {
		return fmt.Errorf("%w: %w", ErrMasterGone, err)
	}
	return ErrMasterGone
}

func (j *Job) hear(message handoff.Message) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.tracker.hear(message)
	close(j.changed)
	j.changed = make(chan struct{})
	switch message := message.(type) {
	case handoff.Restarted:
		go j.announceAgain()
	case handoff.Ended:
		return errors.New(cmp.Or(message.Cause, "the application has ended"))
	}
	return nil
}

func (j *Job) announce(ready handoff.Ready) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.ready != nil {
		return errors.New("call Job.Ready only once")
	}
	j.ready = &ready
	return j.write(ready)
}

// announceAgain makes the driver known to a new attempt.
func (j *Job) announceAgain() {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.ready != nil {
		j.mu.Lock()
		j.ready.LastExecutor = j.tracker.last
		j.mu.Unlock()
		_ = j.write(*j.ready) // listen notices a peer that is gone
	}
}

// request sends the message that build makes, so that requests leave in the order in which they changed the tracker.
func (j *Job) request(build func(*tracker) (handoff.Message, error)) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	message, err := handoff.Message(nil), errNotReady
	j.mu.Lock()
	if j.tracker.resumed {
		message, err = build(j.tracker)
	}
	j.mu.Unlock()
	if err != nil {
		return err
	}
	return j.write(message)
}

func (j *Job) finish(outcome handoff.Outcome) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.ready != nil {
		if err := j.write(handoff.Stopping{}); err != nil {
			return err
		}
	}
	outcome.Cause = shortened(outcome.Cause)
	if err := j.write(outcome); err != nil {
		return err
	}
	_ = j.writer.Close() // a peer that has the outcome may have left
	return nil
}

func (j *Job) write(message handoff.Message) error {
	if err := context.Cause(j.alive); err != nil {
		return err
	}
	err := j.writer.Write(message)
	if errors.Is(err, syscall.EPIPE) {
		return ErrMasterGone
	}
	return err
}

// Worker is one run of a role's command.
type Worker struct {
	// ID is never used again in the job. A replacement has a new ID and the same Rank.
	ID   int
	Role string
	Rank int
	// Host is where it runs, and Port the one that was reserved for it there.
	Host string
	Port int
	// Container is YARN's id of its container.
	Container string
}

// Event is a [Started], an [Ended] or a [Scaled]. Later releases may add others.
type Event interface{ isEvent() }

// Started says that a worker's command has started. It may not be listening yet.
type Started struct{ Worker Worker }

// Ended says that a worker is gone. It comes once for each Started.
type Ended struct {
	Worker Worker
	// ExitCode is the command's, or one of YARN's negative ones.
	ExitCode int
	// Requested says that the worker was killed or scaled away.
	Requested bool
	// Reason is an explanation for people.
	Reason string
}

// Scaled says that `bobbin scale` has set a role's count.
type Scaled struct {
	Role  string
	Count int
}

func (Started) isEvent() {}
func (Ended) isEvent()   {}
func (Scaled) isEvent()  {}
