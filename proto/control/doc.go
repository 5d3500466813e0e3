// Package controlpb holds the gRPC services by which Bobbin's own processes talk to each other.
package controlpb
