// Package hadooppb holds the part of Apache Hadoop's wire messages that Bobbin
// uses. Only field numbers, types and defaults cross the wire, and those are
// Hadoop's. The names are our own, so that this package can be linked beside
// an HDFS client that registers Hadoop's.
package hadooppb
