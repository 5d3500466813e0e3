// Package process holds no code. The packages below it are about a running program itself: its
// version, variables, exit codes, address space and working folder, and a child that it stands in for.
package process
