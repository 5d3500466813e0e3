package main

import (
	"crypto/subtle"
	"encoding/binary"
	"io"
	"log"
	"net"
	"time"
)

// A dealer gives each connected worker one span at a time. A worker opens with the token,
// and then answers each span with its number of primes.
type dealer struct {
	token  string
	todo   chan span
	counts chan int64
}

func newDealer(token string, spans []span) *dealer {
	d := &dealer{token: token, todo: make(chan span, len(spans)), counts: make(chan int64, len(spans))}
	for _, s := range spans {
		d.todo <- s
	}
	return d
}

func (d *dealer) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go d.serve(conn)
	}
}

// serve returns when the worker is lost. If its whole host is, TCP's keep-alives notice.
func (d *dealer) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	if !d.admits(conn) {
		return
	}
	for s := range d.todo {
		var count int64
		if binary.Write(conn, binary.BigEndian, s) != nil || binary.Read(conn, binary.BigEndian, &count) != nil {
			log.Printf("lost a worker; %d to %d goes to another", s.From, s.To)
			d.todo <- s
			return
		}
		d.counts <- count
	}
}

func (d *dealer) admits(conn net.Conn) bool {
	token := make([]byte, len(d.token))
	_ = conn.SetReadDeadline(time.Now().Add(10 * time.Second))
	_, err := io.ReadFull(conn, token)
	_ = conn.SetReadDeadline(time.Time{})
	return err == nil && subtle.ConstantTimeCompare(token, []byte(d.token)) == 1
}
