package handoff

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow/ipc"
)

// Reader receives messages. It is not safe for concurrent use.
type Reader struct {
	records *ipc.Reader
	err     error
}

// Receive gives deliver each message of a stream, until that fails. It returns nil when the peer is gone.
func Receive(in io.Reader, deliver func(Message) error) error {
	reader, err := NewReader(in)
	for err == nil {
		var m Message
		if m, err = reader.Read(); err == nil {
			err = deliver(m)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// NewReader blocks until the peer's schema has come. It returns io.EOF if the peer goes away first.
func NewReader(in io.Reader) (*Reader, error) {
	records, err := ipc.NewReaderFromMessageReader(frames{in})
	if err == nil {
		err = checkSchema(records.Schema())
	}
	if errors.Is(err, io.EOF) {
		return nil, io.EOF
	}
	if err != nil {
		return nil, fmt.Errorf("handoff: %w", err)
	}
	return &Reader{records: records}, nil
}

// Read blocks for the next message of a kind that this version knows. It
// returns io.EOF when the peer is gone: after the end mark, without one, or in
// the middle of a message, as when the peer is killed. Every error is final.
func (r *Reader) Read() (Message, error) {
	for r.err == nil {
		m, err := r.next()
		switch {
		case errors.Is(err, io.EOF):
			r.err = io.EOF
		case err != nil:
			r.err = fmt.Errorf("handoff: %w", err)
		case m != nil:
			return m, nil
		}
	}
	return nil, r.err
}

func (r *Reader) next() (m Message, err error) {
	defer malformedOnPanic(&err)
	if !r.records.Next() {
		return nil, cmp.Or(r.records.Err(), io.EOF)
	}
	rows, err := fromRecord(r.records.Record())
	if err != nil {
		return nil, err
	}
	return fromRows(rows)
}
