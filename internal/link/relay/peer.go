package relay

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/bobbin/bobbin/internal/link/handoff"
)

// queueSize leaves room for news of every executor of a very large job at once.
const queueSize = 1 << 15

// Peer is the other end of a pair of handoff streams. One goroutine uses it.
type Peer struct {
	// inbox is closed at the end of the peer's stream.
	inbox  chan handoff.Message
	outbox chan handoff.Message
	// silent is closed once the peer has sent its outcome or ended its stream.
	silent  chan struct{}
	flushed chan struct{}
	closed  chan struct{}
	streams io.Closer
}

// Process is the streams of a driver that can be judged by its exit.
type Process interface {
	// Outcome waits for the exit. It counts unless the driver has told of a failure.
	Outcome() handoff.Outcome
}

// NewPeer talks over streams, which may be a [Process], until Close.
func NewPeer(streams io.ReadWriteCloser) *Peer {
	p := &Peer{
		inbox: make(chan handoff.Message, 16), outbox: make(chan handoff.Message, queueSize),
		silent: make(chan struct{}), flushed: make(chan struct{}), closed: make(chan struct{}), streams: streams,
	}
	go p.read(streams)
	go p.write(streams, p.outbox)
	return p
}

var errClosed = errors.New("the peer is closed")

func (p *Peer) read(stream io.Reader) {
	markSilent := sync.OnceFunc(func() { close(p.silent) })
	defer markSilent()
	defer close(p.inbox)
	deliver := func(message handoff.Message) error {
		select {
		case p.inbox <- message:
		case <-p.closed:
			return errClosed
		}
		if _, last := message.(handoff.Outcome); last {
			markSilent()
		}
		return nil
	}
	process, isProcess := stream.(Process)
	promised := false
	err := handoff.Receive(stream, func(message handoff.Message) error {
		// A success is only a promise until the driver has shut down.
		if outcome, ok := message.(handoff.Outcome); ok && isProcess && outcome.ExitCode == 0 {
			message, promised = handoff.Stopping{}, true
		}
		return deliver(message)
	})
	if !isProcess || errors.Is(err, errClosed) {
		return
	}
	if !promised && err != nil {
		_ = deliver(handoff.Outcome{ExitCode: 1, Cause: fmt.Sprintf("The handoff with the driver broke: %v", err)})
	}
	_, _ = io.Copy(io.Discard, stream) // or a full pipe would hold up its shutdown
	_ = deliver(process.Outcome())
}

func (p *Peer) write(stream io.Writer, messages <-chan handoff.Message) {
	defer close(p.flushed)
	writer, err := handoff.NewWriter(stream)
	for message := range messages {
		if err == nil { // a peer that cannot be written to shows as the end of its own stream
			err = writer.Write(message)
		}
	}
}

// Inbox yields the peer's messages, and is closed when it is gone.
func (p *Peer) Inbox() <-chan handoff.Message { return p.inbox }

// Silent is closed once the peer has sent its outcome or is gone, even if Inbox still holds messages.
func (p *Peer) Silent() <-chan struct{} { return p.silent }

// Tell queues messages without waiting. It hangs up on a peer that has stopped reading.
func (p *Peer) Tell(messages ...handoff.Message) {
	if p.outbox == nil {
		return
	}
	for _, message := range messages {
		select {
		case p.outbox <- message:
		default:
			_ = p.streams.Close()
		}
	}
}

// Flush ends the queue; later messages are dropped. The result is closed once all of it is written, or cannot be.
func (p *Peer) Flush() <-chan struct{} {
	if p.outbox != nil {
		close(p.outbox)
		p.outbox = nil
	}
	return p.flushed
}

// Close hangs up at once.
func (p *Peer) Close() {
	p.Flush()
	close(p.closed)
	_ = p.streams.Close()
}
