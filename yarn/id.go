package yarn

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"strconv"
)

// ApplicationID names an application. Its text form is application_1700000000000_0001.
type ApplicationID struct {
	// ClusterTimestamp is when the ResourceManager that issued the id started, in Unix milliseconds.
	ClusterTimestamp int64
	Number           int32
}

var applicationIDPattern = regexp.MustCompile(`^application_(\d+)_(\d+)$`)

// ParseApplicationID reads the text form of an application id.
func ParseApplicationID(text string) (ApplicationID, error) {
	if m := applicationIDPattern.FindStringSubmatch(text); m != nil {
		if id, ok := applicationID(m[1], m[2]); ok {
			return id, nil
		}
	}
	return ApplicationID{}, fmt.Errorf("%q is not an application id; one looks like application_1700000000000_0001", text)
}

func applicationID(timestamp, number string) (ApplicationID, bool) {
	t, errT := strconv.ParseInt(timestamp, 10, 64)
	n, errN := strconv.ParseInt(number, 10, 32)
	return ApplicationID{ClusterTimestamp: t, Number: int32(n)}, errT == nil && errN == nil
}

func (id ApplicationID) String() string {
	return fmt.Sprintf("application_%d_%04d", id.ClusterTimestamp, id.Number)
}

// Compare orders ids from oldest to newest.
func (id ApplicationID) Compare(other ApplicationID) int {
	return cmp.Or(cmp.Compare(id.ClusterTimestamp, other.ClusterTimestamp), cmp.Compare(id.Number, other.Number))
}

// AttemptID names one run of an application's ApplicationMaster. Numbers start at 1.
type AttemptID struct {
	Application ApplicationID
	Number      int32
}

func (id AttemptID) String() string {
	return fmt.Sprintf("appattempt_%d_%04d_%06d", id.Application.ClusterTimestamp, id.Application.Number, id.Number)
}

// ContainerID names a container.
type ContainerID struct {
	Attempt AttemptID
	// Number holds a sequence number in its low 40 bits and, above them, the
	// ResourceManager's epoch, which grows with each restart.
	Number int64
}

const sequenceBits = 40

var containerIDPattern = regexp.MustCompile(`^container_(?:e(\d+)_)?(\d+)_(\d+)_(\d+)_(\d+)$`)

// ParseContainerID reads the text form of a container id, as found in $CONTAINER_ID.
func ParseContainerID(text string) (ContainerID, error) {
	if m := containerIDPattern.FindStringSubmatch(text); m != nil {
		app, ok := applicationID(m[2], m[3])
		epoch, errEpoch := strconv.ParseInt(cmp.Or(m[1], "0"), 10, 64-sequenceBits)
		attempt, errAttempt := strconv.ParseInt(m[4], 10, 32)
		sequence, errSequence := strconv.ParseInt(m[5], 10, sequenceBits+1)
		if ok && errEpoch == nil && errAttempt == nil && errSequence == nil {
			return ContainerID{
				Attempt: AttemptID{Application: app, Number: int32(attempt)},
				Number:  epoch<<sequenceBits | sequence,
			}, nil
		}
	}
	return ContainerID{}, fmt.Errorf("%q is not a container id; one looks like container_1700000000000_0001_01_000001", text)
}

func (id ContainerID) String() string {
	prefix := "container"
	if epoch := id.Number >> sequenceBits; epoch > 0 {
		prefix = fmt.Sprintf("container_e%02d", epoch)
	}
	app := id.Attempt.Application
	return fmt.Sprintf("%s_%d_%04d_%02d_%06d",
		prefix, app.ClusterTimestamp, app.Number, id.Attempt.Number, id.Number&(1<<sequenceBits-1))
}

// Compare orders ids from oldest to newest.
func (id ContainerID) Compare(other ContainerID) int {
	return cmp.Or(
		id.Attempt.Application.Compare(other.Attempt.Application),
		cmp.Compare(id.Attempt.Number, other.Attempt.Number),
		cmp.Compare(id.Number, other.Number))
}

// NodeID is the RPC address of a NodeManager.
type NodeID struct {
	Host string
	Port int
}

func (id NodeID) String() string { return net.JoinHostPort(id.Host, strconv.Itoa(id.Port)) }
