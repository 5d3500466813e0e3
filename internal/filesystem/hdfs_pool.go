package filesystem

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/bobbin/bobbin/internal/hadooprpc"
)

const (
	// maxIdle is short because the library calls the NameNode every second for as long as a client is open.
	maxIdle = 900 * time.Millisecond
	// headStart is how long one NameNode may stay silent before the next is tried beside it.
	headStart             = 200 * time.Millisecond
	firstPause, lastPause = 50 * time.Millisecond, 2 * time.Second
)

// A pool lends sessions with the active NameNode of one file system.
type pool struct {
	addresses []string
	auth      hadooprpc.Auth
	options   hdfs.ClientOptions
	maxWait   time.Duration
	life      context.Context
	end       context.CancelFunc

	mu     sync.Mutex
	idle   []*session
	active int // the address that answered last
}

func newPool(addresses []string, auth hadooprpc.Auth, options hdfs.ClientOptions, maxWait time.Duration) *pool {
	p := &pool{addresses: addresses, auth: auth, options: options, maxWait: maxWait}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

func (p *pool) close() {
	p.end()
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, s := range idle {
		s.idleTimer.Stop()
		s.close()
	}
}

// borrow returns a session that is cut if ctx ends before giveBack is called.
func (p *pool) borrow(ctx context.Context) (s *session, giveBack func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	if s = p.takeIdle(func(*session) bool { return true }); s == nil {
		if s, err = p.connect(ctx); err != nil {
			return nil, nil, err
		}
	}
	stop := context.AfterFunc(ctx, s.cut)
	return s, func() {
		if !stop() || !p.keep(s) {
			s.close()
		}
	}, nil
}

func (p *pool) keep(s *session) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !s.usable() {
		return false
	}
	p.idle = append(p.idle, s)
	s.idleTimer = time.AfterFunc(maxIdle, func() {
		if p.takeIdle(func(idle *session) bool { return idle == s }) != nil {
			s.close()
		}
	})
	return true
}

// takeIdle prefers the session used last, so that the others expire.
func (p *pool) takeIdle(wanted func(*session) bool) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, s := range slices.Backward(p.idle) {
		if wanted(s) {
			s.idleTimer.Stop()
			p.idle = slices.Delete(p.idle, i, i+1)
			return s
		}
	}
	return nil
}

// connect keeps trying every NameNode for maxWait. They are tried side by
// side, so that a dead one cannot use up the time of the one that works.
func (p *pool) connect(ctx context.Context) (*session, error) {
	search, cancel := context.WithTimeout(ctx, p.maxWait)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()
	p.mu.Lock()
	first := p.active
	p.mu.Unlock()

	var (
		tries    sync.WaitGroup
		found    *session
		failures = make([]error, len(p.addresses))
		refused  = make([]chan struct{}, len(p.addresses))
	)
	for i := range refused {
		refused[i] = make(chan struct{})
	}
	for n := range p.addresses {
		i := (first + n) % len(p.addresses)
		tries.Go(func() {
			s, err := p.keepTrying(search, p.addresses[i], sync.OnceFunc(func() { close(refused[i]) }))
			if err != nil {
				if failures[i] = err; deniesLogin(err) {
					// This may be the active one, and then the standby would keep us waiting for nothing.
					awaitAll(search, refused)
					cancel()
				}
				return
			}
			cancel()
			p.mu.Lock()
			defer p.mu.Unlock()
			if found == nil {
				found, p.active = s, i
			} else {
				s.close()
			}
		})
		select {
		case <-refused[i]:
		case <-search.Done():
		case <-time.After(min(headStart, p.maxWait/time.Duration(2*len(p.addresses)))):
		}
	}
	tries.Wait()
	switch {
	case found != nil:
		return found, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case p.life.Err() != nil:
		return nil, errClosed
	}
	if i := slices.IndexFunc(failures, deniesLogin); i >= 0 {
		return nil, fmt.Errorf("log in at %s: %w", p.addresses[i], failures[i])
	}
	reasons := make([]string, len(failures))
	for i, err := range failures {
		reasons[i] = fmt.Sprintf("%s: %s", p.addresses[i], unreachableReason(err))
	}
	return nil, fmt.Errorf("cannot reach an active NameNode (%s); check that HDFS is running at that address", strings.Join(reasons, "; "))
}

func awaitAll(ctx context.Context, events []chan struct{}) {
	for _, event := range events {
		select {
		case <-event:
		case <-ctx.Done():
		}
	}
}

// keepTrying calls refused after each failure. Its error is the last that ctx did not cause.
func (p *pool) keepTrying(ctx context.Context, address string, refused func()) (*session, error) {
	last := fmt.Errorf("no answer in %v", p.maxWait)
	for delay := firstPause; ctx.Err() == nil; delay = min(2*delay, lastPause) {
		s, err := openSession(ctx, p.life, address, p.auth, p.options)
		if err == nil {
			return s, nil
		}
		refused()
		if ctx.Err() == nil {
			last = err
		}
		if hadooprpc.Lasts(err) {
			break
		}
		pause(ctx, delay)
	}
	return nil, last
}

// run calls op, and again for up to maxWait while its failures are of a kind that passes.
func (p *pool) run(ctx context.Context, op func(*session) error) error {
	var giveUp time.Time
	for delay := firstPause; ; delay = min(2*delay, lastPause) {
		s, giveBack, err := p.borrow(ctx)
		if err != nil {
			return err
		}
		err = s.guard(op)
		lost := !s.usable()
		giveBack()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if _, own := errors.AsType[callerError](err); own || errors.Is(err, errSenseless) || !lost && !passes(err) {
			return err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(p.maxWait)
		} else if time.Now().After(giveUp) {
			return err
		}
		pause(ctx, delay)
	}
}

func pause(ctx context.Context, delay time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
}
