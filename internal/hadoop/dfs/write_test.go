package dfs

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	hadooppb "github.com/bobbin/bobbin/proto/hadoop"
)

func TestAWriteGoesOnWhereverANodeFails(t *testing.T) {
	data := noise(2*blockSize + 700)
	for node := range 3 {
		for _, at := range []int64{opening, 0, 1, 2, 3} { // 3 is the packet that closes a block
			t.Run(fmt.Sprintf("node %d at %d", node, at), func(t *testing.T) {
				c := newCluster(t, 3)
				c.breakNodes(at, node)
				if fills, err := write(t, c.client(), data); fills != 1 || err != nil {
					t.Fatalf("%d tries, %v", fills, err)
				}
				c.wantReplicas(data, 2)
				want := hadooppb.WriteBlockRequest_RECOVER_STREAM
				switch at {
				case opening:
					want = hadooppb.WriteBlockRequest_CREATE
				case 3:
					want = hadooppb.WriteBlockRequest_RECOVER_CLOSE
				}
				if len(c.requests) != 4 || c.requests[1].GetStage() != want {
					t.Errorf("the pipelines were %v", c.requests)
				}
			})
		}
	}
}

func TestAFileStartsAgainWhenTooFewNodesAreLeft(t *testing.T) {
	c, data := newCluster(t, 5), noise(blockSize+1)
	c.breakNodes(1, 0, 2)
	if fills, err := write(t, c.client(), data); fills != 2 || err != nil || c.count("delete") != 1 {
		t.Fatalf("%d tries, %v, with the calls %v", fills, err, c.calls)
	}
	c.wantReplicas(data, 3)
}

func TestTimeInWhichDataIsTakenIsNoWait(t *testing.T) {
	c, data := newCluster(t, 1), noise(2*blockSize)
	for failures, want := range map[int]string{3: "", creditedTries + 1: "gave up after"} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			err := c.client().Write(t.Context(), testFile, func(w io.Writer) error {
				c.breakNodes(opening)
				_, first := w.Write(data[:blockSize])
				time.Sleep(10 * patience)
				if tries++; tries <= failures {
					c.breakNodes(1, 0)
				}
				_, second := w.Write(data[blockSize:])
				return errors.Join(first, second)
			})
			if want != "" {
				wantLine(t, err, want)
				return
			}
			must(t, err)
			c.wantReplicas(data, 1)
		})
	}
}

func TestANodeThatFailedIsAvoidedByLaterFiles(t *testing.T) {
	c, lines := newCluster(t, 4), []string{}
	client := c.client()
	client.options.Tell = func(line string) { lines = append(lines, line) }
	c.breakNodes(opening, 1)
	for range 3 {
		_, err := write(t, client, noise(1))
		must(t, err)
		c.wantReplicas(noise(1), 3)
	}
	if c.count("abandonBlock") != 1 || len(lines) != 1 || !strings.Contains(lines[0], address(c.nodes[1], false)) {
		t.Errorf("the calls were %v, and the lines %q", c.calls, lines)
	}
}

func TestALoneNodeIsWaitedFor(t *testing.T) {
	c, refusals := newCluster(t, 1), 3
	c.fails = func(int, int64) bool { refusals--; return refusals >= 0 }
	_, err := write(t, c.client(), noise(1))
	must(t, err)
	c.wantReplicas(noise(1), 1)

	c.breakNodes(opening, 0)
	impatient := c.client()
	impatient.options.MaxWait = 0
	_, err = write(t, impatient, noise(1))
	wantLine(t, err, "gave up", address(c.nodes[0], false), "dfsadmin -report")
}

func TestWithoutAnyNodeTheNameNodeHasTheLastWord(t *testing.T) {
	_, err := write(t, newCluster(t, 0).client(), noise(1))
	wantLine(t, err, "too few nodes")
}

func TestEachNodeHearsOfItsStorage(t *testing.T) {
	c := newCluster(t, 3)
	c.breakNodes(0, 1)
	_, err := write(t, c.client(), noise(1))
	must(t, err)
	var got []string
	for _, r := range c.requests {
		got = append(got, fmt.Sprintf("%d %v %s %v", r.GetStorageType(), r.GetTargetStorageTypes(), r.GetStorageId(), r.GetTargetStorageIds()))
	}
	if want := []string{"1 [2 3] 0 [1 2]", "1 [3] 0 [2]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnIdlePipelineGetsHeartbeats(t *testing.T) {
	c, data := newCluster(t, 3), noise(2*packetBytes)
	must(t, c.client("dfs.client.socket-timeout", "10").Write(t.Context(), testFile, func(w io.Writer) error {
		for part := range slices.Chunk(data, packetBytes) {
			if _, err := w.Write(part); err != nil {
				return err
			}
			<-c.heartbeats
		}
		return nil
	}))
	c.wantReplicas(data, 3)
}

func TestALeaseIsRenewedWhileItsFileIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 0)
		must(t, c.client().Write(t.Context(), testFile, func(io.Writer) error {
			time.Sleep(100 * time.Second)
			return nil
		}))
		if time.Sleep(time.Hour); c.count("renewLease") != 3 {
			t.Errorf("the calls were %v", c.calls)
		}
	})
}

func TestAnErasureCodedFileIsRefusedBeforeItsUpload(t *testing.T) {
	c := newCluster(t, 3)
	c.replies = map[string]proto.Message{"create": &hadooppb.CreateReply{File: &hadooppb.CreateReply_File{ErasureCoding: []byte{1}}}}
	fills, err := write(t, c.client(), noise(1))
	if wantLine(t, err, "erasure-coded"); fills != 0 || c.count("delete") != 1 {
		t.Errorf("%d tries, with the calls %v", fills, c.calls)
	}
}
