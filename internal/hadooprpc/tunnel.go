package hadooprpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"net"

	hadooppb "github.com/bobbin/bobbin/proto/hadoop"
)

// Tunnel logs in on socket, and returns a connection for a client that knows
// only SIMPLE and makes one call at a time. That client's preamble and context are
// dropped, and its calls protected. It reads only replies whose lengths add up,
// and a fatal one comes as a *RemoteError. After an error the caller closes socket.
func Tunnel(ctx context.Context, socket net.Conn, address, protocol string, auth Auth) (net.Conn, error) {
	c := newConn(socket, address, protocol, newClientID())
	if err := c.open(ctx, auth); err != nil {
		return nil, err
	}
	return &tunnel{Conn: socket, conn: c}, nil
}

type tunnel struct {
	net.Conn
	conn *conn
	// opening gathers the client's first bytes, until opened.
	opening []byte
	opened  bool
	reply   bytes.Reader
}

func (t *tunnel) Write(p []byte) (int, error) {
	calls := p
	if !t.opened {
		t.opening = append(t.opening, p...)
		rest := bytes.NewBuffer(t.opening)
		rest.Next(len(preambleSimple))
		_, incomplete := readFrame(rest)
		if t.opened, calls = incomplete == nil, rest.Bytes(); !t.opened || len(calls) == 0 {
			return len(p), nil
		}
	}
	if err := t.conn.stream.queueBytes(calls); err != nil {
		return 0, err
	}
	return len(p), t.conn.stream.out.Flush()
}

func (t *tunnel) Read(p []byte) (int, error) {
	if t.reply.Len() == 0 {
		whole, err := t.nextReply()
		if err != nil {
			return 0, err
		}
		t.reply.Reset(append(binary.BigEndian.AppendUint32(nil, uint32(len(whole))), whole...))
	}
	return t.reply.Read(p)
}

func (t *tunnel) nextReply() (frame, error) {
	header, whole, body, err := t.conn.receiveHeader()
	if err != nil {
		return nil, err
	}
	if header.GetStatus() == hadooppb.ReplyHeader_FATAL {
		return nil, remoteError(header)
	}
	if header.GetStatus() == hadooppb.ReplyHeader_SUCCESS {
		_, err = body.next()
	}
	if err != nil || len(body) > 0 {
		return nil, errMalformed
	}
	return whole, nil
}
