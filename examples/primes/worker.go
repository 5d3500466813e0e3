package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
)

// work counts primes for the dealer at address until that hangs up.
func work(address, token string, crash bool) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, token)
	for err == nil {
		var s span
		if err = binary.Read(conn, binary.BigEndian, &s); err != nil {
			break
		}
		if crash {
			return fmt.Errorf("crashing on purpose, with %d to %d in hand", s.From, s.To)
		}
		err = binary.Write(conn, binary.BigEndian, s.primes())
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
