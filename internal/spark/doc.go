// Package spark is all that Bobbin's Go code knows of Spark: its flags and
// settings, the files of an application, the commands of its JVMs, and how its
// releases differ.
//
// It has two sides, which meet in the layout of a container (layout.go):
//
//   - where a job is submitted, [ParseCommandLine] and [NewJob] turn what the
//     user typed into a [Job], which stages itself and yields a YARN submission;
//   - in the ApplicationMaster, [OpenContainer] reads that back, and yields
//     the driver's command and the plan for its executors.
package spark
