// Package wire converts between the values of package yarn and their
// protobuf messages, and names YARN's protocols and methods. Decoders accept
// nil and read absent fields as zero.
package wire

import (
	"time"

	hadooppb "github.com/bobbin/bobbin/proto/hadoop"
	"github.com/bobbin/bobbin/yarn"
)

// The protocol between a submitter and the ResourceManager, and its methods.
const (
	ClientProtocol = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB"

	NewApplication  = "getNewApplication"
	Submit          = "submitApplication"
	Report          = "getApplicationReport"
	List            = "getApplications"
	Kill            = "forceKillApplication"
	Attempts        = "getApplicationAttempts"
	Nodes           = "getClusterNodes"
	Queue           = "getQueueInfo"
	DelegationToken = "getDelegationToken"
	NodeAttributes  = "getClusterNodeAttributes"
)

// The protocol between an ApplicationMaster and the ResourceManager, and its methods.
const (
	SchedulerProtocol = "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB"

	Register = "registerApplicationMaster"
	Allocate = "allocate"
	Finish   = "finishApplicationMaster"
)

// The protocol between an ApplicationMaster and a NodeManager, and its methods.
const (
	NodeProtocol = "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB"

	Start  = "startContainers"
	Stop   = "stopContainers"
	Status = "getContainerStatuses"
)

// Each converts every element of a slice. It returns nil for an empty one.
func Each[From, To any](values []From, convert func(From) To) []To {
	var converted []To
	for _, value := range values {
		converted = append(converted, convert(value))
	}
	return converted
}

// unlessZero leaves a zero value off the wire, so that the server's default applies.
func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// available undoes YARN's placeholder for text that it does not have.
func available(text string) string {
	if text == "N/A" {
		return ""
	}
	return text
}

func encodeTime(t time.Time) *int64 {
	if t.IsZero() {
		return new(int64(0))
	}
	return new(t.UnixMilli())
}

func decodeTime(unixMS int64) time.Time {
	if unixMS <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMS)
}

// EncodeApplicationID returns the message for an application's id.
func EncodeApplicationID(id yarn.ApplicationID) *hadooppb.ApplicationID {
	return &hadooppb.ApplicationID{ClusterTimestamp: &id.ClusterTimestamp, Number: &id.Number}
}

// DecodeApplicationID undoes EncodeApplicationID.
func DecodeApplicationID(m *hadooppb.ApplicationID) yarn.ApplicationID {
	return yarn.ApplicationID{ClusterTimestamp: m.GetClusterTimestamp(), Number: m.GetNumber()}
}

func encodeAttemptID(id yarn.AttemptID) *hadooppb.AttemptID {
	return &hadooppb.AttemptID{Application: EncodeApplicationID(id.Application), Number: &id.Number}
}

func decodeAttemptID(m *hadooppb.AttemptID) yarn.AttemptID {
	return yarn.AttemptID{Application: DecodeApplicationID(m.GetApplication()), Number: m.GetNumber()}
}

// EncodeContainerID returns the message for a container's id.
func EncodeContainerID(id yarn.ContainerID) *hadooppb.ContainerID {
	return &hadooppb.ContainerID{Attempt: encodeAttemptID(id.Attempt), Number: &id.Number}
}

// DecodeContainerID undoes EncodeContainerID.
func DecodeContainerID(m *hadooppb.ContainerID) yarn.ContainerID {
	return yarn.ContainerID{Attempt: decodeAttemptID(m.GetAttempt()), Number: m.GetNumber()}
}

func encodeNodeID(id yarn.NodeID) *hadooppb.NodeID {
	return &hadooppb.NodeID{Host: &id.Host, Port: new(int32(id.Port))}
}

func decodeNodeID(m *hadooppb.NodeID) yarn.NodeID {
	return yarn.NodeID{Host: m.GetHost(), Port: int(m.GetPort())}
}
