package dfs

import (
	"cmp"
	"context"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/bobbin/bobbin/internal/hadoop/outage"
	"github.com/bobbin/bobbin/internal/hadoop/rpc"
	hadooppb "github.com/bobbin/bobbin/proto/hadoop"
)

const (
	// renewEvery is half the minute after which another client may take a file over.
	renewEvery = 30 * time.Second
	lastPause  = 2 * time.Second
	// queuedPackets lets a file's source run a little ahead of its pipeline.
	queuedPackets = 4
)

var errErasureCoded = errors.New("erasure-coded files are not supported; use a folder with plain replication (hdfs ec -setPolicy -replicate)")

// NewFile describes one that does not exist yet, in a folder that does.
type NewFile struct {
	Path        string
	Mode        fs.FileMode
	Replication int
	BlockSize   int64
}

// An upload is one try at a file.
type upload struct {
	*Client
	NewFile
	// holder names the file's lease. Each file has its own, so that of one that is given up runs out.
	holder string
	id     *uint64
	// lastTaken is when the DataNodes last acknowledged a packet, or else when the try began.
	lastTaken time.Time
}

// creditedTries ends the upload of a file that always breaks off part of the way, as where a firewall resets long streams.
const creditedTries = 10

// Write makes a file with plain replication, and closes it. It may start again, so fill must be
// repeatable. An error of fill's own is returned as it is. After an error part of the file may remain.
func (c *Client) Write(ctx context.Context, file NewFile, fill func(io.Writer) error) error {
	var (
		// stalled is the first failure, moved on by the time in which later tries got their data taken.
		stalled time.Time
		told    bool
		tries   int
	)
	err := outage.Retry(ctx, doubling(50*time.Millisecond), func() error {
		began := time.Now()
		u := &upload{Client: c, NewFile: file, holder: clientName(), lastTaken: began}
		fillErr, err := u.run(ctx, fill)
		if _, byNode := errors.AsType[*nodeError](err); !byNode || ctx.Err() != nil || rpc.Lasts(err) {
			return cmp.Or(err, fillErr)
		}
		first := stalled.IsZero()
		if tries++; tries <= creditedTries {
			stalled = stalled.Add(u.lastTaken.Sub(began))
		}
		switch waited := time.Since(stalled); {
		case first:
			stalled = time.Now()
		case waited > c.options.MaxWait:
			return fmt.Errorf("gave up after %v: %w; check the DataNodes with hdfs dfsadmin -report", waited.Round(100*time.Millisecond), err)
		case waited > lastPause && !told:
			told = true
			c.tell("waiting: the DataNodes do not take a file (%v); trying for up to %v", err, c.options.MaxWait.Round(time.Second))
		}
		return cmp.Or(u.remove(ctx), outage.ErrNotYet)
	})
	if _, byNode := errors.AsType[*nodeError](err); byNode || errors.Is(err, outage.ErrNotYet) {
		return cmp.Or(ctx.Err(), err)
	}
	if err == nil && told {
		c.tell("going on: the DataNodes have taken the file")
	}
	return err
}

func clientName() string { return "bobbin_" + rand.Text() }

// doubling returns pauses that double from first up to lastPause.
func doubling(first time.Duration) backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: first, MaxInterval: lastPause, Multiplier: 2}
}

// run returns either an error of fill's own, or HDFS's.
func (u *upload) run(ctx context.Context, fill func(io.Writer) error) (fillErr, err error) {
	encryption, err := u.create(ctx)
	if err != nil {
		return nil, err
	}
	var helpers sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	defer helpers.Wait()
	defer cancel()
	helpers.Go(func() { u.renewLease(ctx) })

	w := &writer{blockSize: u.BlockSize, encryption: encryption, packets: make(chan []byte, queuedPackets), ended: make(chan struct{})}
	helpers.Go(func() {
		defer close(w.ended)
		w.outcome = u.writeBlocks(ctx, w.packets)
	})
	if err := fill(w); err != nil && w.err == nil {
		return err, nil
	}
	return nil, w.close()
}

// create returns the cipher for a file in an encryption zone, and otherwise nil.
func (u *upload) create(ctx context.Context) (cipher.Stream, error) {
	const create, shouldReplicate, knowsZones = 0x01, 0x80, 2
	var reply hadooppb.CreateReply
	if err := u.options.NameNode(ctx, "create", &hadooppb.CreateRequest{
		Path: &u.Path, Client: &u.holder, Permission: &hadooppb.CreateRequest_Permission{Mode: new(uint32(u.Mode))},
		Flags: new(uint32(create | shouldReplicate)), CreateParent: new(false), CryptoVersions: []int32{knowsZones},
		Replication: new(uint32(u.Replication)), BlockSize: new(uint64(u.BlockSize)),
	}, &reply); err != nil {
		return nil, err
	}
	u.id = reply.GetFile().Id
	key, err := u.fileKey(ctx, reply.GetFile().GetKey())
	if reply.GetFile().GetErasureCoding() != nil {
		err = errErasureCoded
	}
	if err != nil {
		_ = u.remove(ctx)
		return nil, err
	}
	return key.from(0)
}

func (u *upload) remove(ctx context.Context) error {
	return u.options.NameNode(ctx, "delete", &hadooppb.DeleteRequest{Path: &u.Path, Recursive: new(false)}, nothing())
}

// renewLease leaves it to the next call for the file to find that the lease is lost.
func (u *upload) renewLease(ctx context.Context) {
	for sleep(ctx, renewEvery) == nil {
		_ = u.options.NameNode(ctx, "renewLease", &hadooppb.RenewLeaseRequest{Client: &u.holder}, nothing())
	}
}

func sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// writeBlocks completes the file once packets is closed.
func (u *upload) writeBlocks(ctx context.Context, packets <-chan []byte) (err error) {
	var last *hadooppb.Block
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case first, ok := <-packets:
			if !ok {
				return u.complete(ctx, last)
			}
			last, err = u.writeBlock(ctx, last, first, packets)
		}
	}
	return err
}

// complete waits, since the NameNode closes a file only when a DataNode has reported its last block.
func (u *upload) complete(ctx context.Context, last *hadooppb.Block) error {
	giveUp := time.Now().Add(u.options.LastBlockWait)
	err := outage.Retry(ctx, doubling(time.Millisecond), func() error {
		var reply hadooppb.CompleteReply
		err := u.options.NameNode(ctx, "complete", &hadooppb.CompleteRequest{Path: &u.Path, Client: &u.holder, Last: last, FileId: u.id}, &reply)
		switch {
		case err != nil || reply.GetClosed():
			return err
		case time.Now().After(giveUp):
			return fmt.Errorf("no DataNode reported the last block within %v", u.options.LastBlockWait)
		}
		return outage.ErrNotYet
	})
	if errors.Is(err, outage.ErrNotYet) {
		return ctx.Err()
	}
	return err
}

// A writer cuts a file into the data of packets, none of which crosses the end of a block.
type writer struct {
	blockSize  int64
	encryption cipher.Stream
	packets    chan []byte
	// outcome is that of the goroutine that takes the packets. It may be read once ended is closed.
	ended   chan struct{}
	outcome error

	// data has the capacity of the next packet, which starts at offset.
	data   []byte
	offset int64
	err    error
}

func (w *writer) Write(p []byte) (n int, err error) {
	for n < len(p) && w.err == nil {
		if w.data == nil {
			w.data = make([]byte, 0, min(packetBytes, w.blockSize-w.offset%w.blockSize))
		}
		piece := p[n:min(len(p), n+cap(w.data)-len(w.data))]
		if w.data, n = append(w.data, piece...), n+len(piece); len(w.data) == cap(w.data) {
			w.flush()
		}
	}
	return n, w.err
}

func (w *writer) flush() {
	if w.encryption != nil {
		w.encryption.XORKeyStream(w.data, w.data)
	}
	select {
	case w.packets <- w.data:
	case <-w.ended:
		w.err = w.outcome
	}
	w.data, w.offset = nil, w.offset+int64(len(w.data))
}

func (w *writer) close() error {
	if len(w.data) > 0 {
		w.flush()
	}
	close(w.packets)
	<-w.ended
	return w.outcome
}
