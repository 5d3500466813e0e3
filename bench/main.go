// Bench runs Bobbin and its peers in turn on a real cluster, and prints medians and
// ratios. `make bench` gives it what it needs; docs/internals/benchmark.md explains the rows.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// options are the flags.
type options struct {
	rows                   []string
	rounds                 int
	spark, bobbin, cluster string
	earlier                string
	sqlRows                int64
	submits                int
}

// checks are the rows that compare nothing, and pass or fail.
var checks = map[string]func(context.Context, options) (string, error){
	"concurrent": submitConcurrently,
	"nodes":      useEveryNode,
}

func main() {
	log.SetFlags(log.Ltime)
	o, err := parseFlags()
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, o)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() (o options, err error) {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	chosen := flag.String("rows", strings.Join(names, ","), "the rows to measure; there are also concurrent and nodes")
	flag.IntVar(&o.rounds, "rounds", 3, "how often each contender runs")
	flag.StringVar(&o.spark, "spark", os.Getenv("SPARK_HOME"), "Spark's folder")
	flag.StringVar(&o.bobbin, "bobbin", "bin/bobbin", "the program to measure")
	flag.StringVar(&o.earlier, "earlier", "15b6a60", "the commit that the earlier row compares with")
	flag.StringVar(&o.cluster, "cluster", "", "the folder of a running deploy/cluster, in place of a new one")
	flag.Int64Var(&o.sqlRows, "sql-rows", 400_000_000, "the size of the sql row's query; the long row's is four times that")
	flag.IntVar(&o.submits, "submits", 100, "the submits of the concurrent row")
	flag.Parse()
	o.rows = strings.Split(*chosen, ",")
	for _, name := range o.rows {
		if !slices.Contains(names, name) && checks[name] == nil {
			return o, fmt.Errorf("there is no row %q; choose from %s, concurrent and nodes", name, strings.Join(names, ", "))
		}
	}
	switch {
	case o.spark == "" || os.Getenv("JAVA_HOME") == "":
		return o, errors.New("SPARK_HOME and JAVA_HOME must be set; `make bench` sets both")
	case o.rounds < 1 || o.submits < 1 || flag.NArg() > 0:
		return o, errors.New("-rounds and -submits must be 1 or more, and there are no arguments but flags")
	}
	return o, nil
}

func run(ctx context.Context, o options) error {
	chosen := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !slices.Contains(o.rows, r.name) })
	if len(chosen) > 0 {
		found, err := race(ctx, o, chosen)
		if err != nil {
			return err
		}
		fmt.Print(describeMachine(), "\n\n", table(chosen, found.samples))
		if found.training > 0 {
			fmt.Printf("\nThe training after Bobbin's first job held a container for %.0f s.\n", found.training.Seconds())
		}
	}
	for _, name := range o.rows {
		if check := checks[name]; check != nil {
			finding, err := check(ctx, o)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			fmt.Printf("\n%s: %s\n", name, finding)
		}
	}
	return nil
}
