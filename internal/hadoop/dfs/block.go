package dfs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin/bobbin/internal/hadoop/rpc"
	hadooppb "github.com/bobbin/bobbin/proto/hadoop"
)

// A blockWriter takes one block from its first packet to its last, through as many pipelines as that needs.
type blockWriter struct {
	*upload
	block   *hadooppb.Block
	token   *hadooppb.Token
	targets []target

	// open are the packets that have been sent and not acknowledged.
	open               []packet
	sequence           int64
	sent, acknowledged int64
	// full is set when no more data will come, and closing when only the last packet is open.
	full, closing bool
}

// writeBlock sends first, and then from source until the block is full or source is closed.
// It returns the block as the NameNode is to record it. A *nodeError means that the file must be begun again.
func (u *upload) writeBlock(ctx context.Context, previous *hadooppb.Block, first []byte, source <-chan []byte) (*hadooppb.Block, error) {
	b := &blockWriter{upload: u}
	p, err := b.begin(ctx, previous)
	if err != nil {
		return nil, err
	}
	b.add(first)
	for p != nil {
		failure := b.stream(p, source)
		p.close()
		if failure == nil {
			break
		}
		if p, err = b.recover(ctx, failure); err != nil {
			return nil, err
		}
	}
	return b.sized(b.acknowledged), nil
}

// begin asks for blocks until it has one whose pipeline opens.
func (b *blockWriter) begin(ctx context.Context, previous *hadooppb.Block) (*pipeline, error) {
	var (
		failed = map[string]*hadooppb.DataNode{}
		last   *nodeError
	)
	for range b.options.blockRetries + 1 {
		located, err := b.addBlock(ctx, previous, failed)
		if last != nil && lacksNodes(err) {
			break
		} else if err != nil {
			return nil, err
		}
		if b.block, b.token, b.targets = located.GetBlock(), located.GetToken(), targetsOf(located); len(b.targets) == 0 {
			return nil, errors.New("the NameNode has named no DataNode for a new block")
		}
		p, err := b.connect(ctx, hadooppb.WriteBlockRequest_CREATE, 0)
		if !errors.As(err, &last) || ctx.Err() != nil {
			return p, err
		}
		b.blame(last)
		failed[address(last.node, false)] = last.node
		abandon := &hadooppb.AbandonBlockRequest{Block: b.block, Path: &b.Path, Client: &b.holder, FileId: b.id}
		if err := b.options.NameNode(ctx, "abandonBlock", abandon, nothing()); err != nil {
			return nil, err
		}
	}
	return nil, last
}

// addBlock excludes the nodes that have failed this block, and other suspects for as long as any node is left.
func (b *blockWriter) addBlock(ctx context.Context, previous *hadooppb.Block, failed map[string]*hadooppb.DataNode) (*hadooppb.LocatedBlock, error) {
	ask := func(excluded map[string]*hadooppb.DataNode) (*hadooppb.LocatedBlock, error) {
		var reply hadooppb.BlockReply
		request := &hadooppb.AddBlockRequest{Path: &b.Path, Client: &b.holder, Previous: previous, FileId: b.id, Excluded: slices.Collect(maps.Values(excluded))}
		err := b.options.NameNode(ctx, "addBlock", request, &reply)
		return reply.GetLocated(), err
	}
	avoided := b.avoided()
	maps.Copy(avoided, failed)
	located, err := ask(avoided)
	if lacksNodes(err) && len(avoided) > len(failed) {
		return ask(failed)
	}
	return located, err
}

// lacksNodes reports whether addBlock has found too few DataNodes. Its other refusals have classes of their own.
func lacksNodes(err error) bool {
	remote, ok := errors.AsType[*rpc.RemoteError](err)
	return ok && remote.Class == "java.io.IOException"
}

func (b *blockWriter) connect(ctx context.Context, stage hadooppb.WriteBlockRequest_Stage, newStamp uint64) (*pipeline, error) {
	return b.openPipeline(ctx, b.targets, &hadooppb.WriteBlockRequest{
		Header: transferHeader(b.holder, b.sized(b.BlockSize), b.token), // the size is what a DataNode sets aside
		Stage:  &stage, NewStamp: &newStamp, Checksum: writtenChecksum(),
		BytesAcknowledged: new(uint64(b.acknowledged)), BytesSent: new(uint64(b.sent)),
	})
}

func (b *blockWriter) sized(size int64) *hadooppb.Block {
	block := proto.CloneOf(b.block)
	block.Size = new(uint64(size))
	return block
}

// add makes the next packet. One without data is the last.
func (b *blockWriter) add(data []byte) packet {
	next := packet{offset: b.sent, sequence: b.sequence, data: data, last: len(data) == 0}
	b.open, b.sequence, b.sent = append(b.open, next), b.sequence+1, next.end()
	b.full, b.closing = b.full || b.sent == b.BlockSize, next.last
	return next
}

// stream returns nil once every node has the whole block.
func (b *blockWriter) stream(p *pipeline, source <-chan []byte) *nodeError {
	for _, again := range b.open {
		p.send(again)
	}
	heartbeat := time.NewTicker(b.options.heartbeat())
	defer heartbeat.Stop()
	for !b.closing || len(b.open) > 0 {
		// The last packet waits for all others, so that a recovery finds the replicas either open or whole.
		if b.full && len(b.open) == 0 {
			p.send(b.add(nil))
		}
		more := source
		if b.full || len(b.open) == window {
			more = nil
		}
		select {
		case data, ok := <-more:
			if b.full = !ok; ok {
				p.send(b.add(data))
			}
		case sequence, ok := <-p.acks:
			if !ok {
				return p.failure
			}
			if len(b.open) == 0 || sequence != b.open[0].sequence {
				return &nodeError{b.targets[0].node, errStrayAck}
			}
			b.acknowledged, b.open, b.lastTaken = b.open[0].end(), slices.Delete(b.open, 0, 1), time.Now()
		case <-heartbeat.C:
			if !b.closing {
				p.send(packet{sequence: heartbeatSequence})
			}
		}
	}
	return nil
}

// recover goes on without the node that has failed. The new stamp makes that node's replica stale.
// It returns no pipeline for a block that was closing, which the DataNodes finish at once.
func (b *blockWriter) recover(ctx context.Context, failure *nodeError) (*pipeline, error) {
	stage := hadooppb.WriteBlockRequest_RECOVER_STREAM
	if b.closing {
		stage = hadooppb.WriteBlockRequest_RECOVER_CLOSE
	}
	for ctx.Err() == nil {
		b.blame(failure)
		b.targets = slices.DeleteFunc(slices.Clone(b.targets), func(t target) bool { return t.node == failure.node })
		if tooFew(len(b.targets), b.Replication) {
			return nil, failure
		}
		var reply hadooppb.BlockReply
		if err := b.options.NameNode(ctx, "updateBlockForPipeline", &hadooppb.NewStampRequest{Block: b.sized(b.acknowledged), Client: &b.holder}, &reply); err != nil {
			return nil, err
		}
		b.token = reply.GetLocated().GetToken()
		stamp := reply.GetLocated().GetBlock().GetStamp()
		p, err := b.connect(ctx, stage, stamp)
		if errors.As(err, &failure) {
			continue
		} else if err != nil {
			return nil, err
		}
		if err := b.updatePipeline(ctx, stamp); err != nil || b.closing {
			p.close()
			return nil, err
		}
		return p, nil
	}
	return nil, ctx.Err()
}

// tooFew is true where Hadoop's default policy would not go on with the nodes that are left.
func tooFew(left, replication int) bool {
	return left == 0 || replication >= 3 && left <= replication/2
}

func (b *blockWriter) updatePipeline(ctx context.Context, stamp uint64) error {
	request := &hadooppb.UpdatePipelineRequest{Client: &b.holder, OldBlock: b.sized(b.acknowledged), NewBlock: b.sized(b.acknowledged)}
	request.NewBlock.Stamp, b.block = &stamp, request.NewBlock
	for _, t := range b.targets {
		request.Nodes, request.StorageIds = append(request.Nodes, t.node.GetId()), append(request.StorageIds, t.storageID)
	}
	return b.options.NameNode(ctx, "updatePipeline", request, nothing())
}
