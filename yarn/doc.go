// Package yarn holds the values that YARN's protocols exchange: ids, sizes,
// containers, launch contexts and reports. It is the vocabulary that the other
// packages share, and it does no I/O.
package yarn
