package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/bobbin/bobbin/internal/printable"
)

// say tells the user one line, on stderr. Stdout is for results.
func say(format string, args ...any) {
	console.line("bobbin: " + printable.Line(fmt.Sprintf(format, args...)))
}

// indented sets text that comes from a job apart from our own lines.
func indented(text string) string {
	return "    " + strings.ReplaceAll(printable.Lines(text), "\n", "\n    ")
}

func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable.Line(cell)
		}
		if _, err := fmt.Fprintln(table, strings.Join(row, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}
