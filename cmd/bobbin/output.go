package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// say tells the user one line, on stderr. Stdout is for results.
func say(format string, args ...any) {
	console.line("bobbin: " + printable(fmt.Sprintf(format, args...), ""))
}

// printable spells out control characters other than those in keep, so that
// a job's name or output can neither forge a line nor drive the terminal.
func printable(text, keep string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && !strings.ContainsRune(keep, r) {
			quoted := strconv.QuoteRune(r)
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// indented sets text that comes from a job apart from our own lines.
func indented(text string) string {
	return "    " + strings.ReplaceAll(printable(text, "\n\t"), "\n", "\n    ")
}

func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(cell, "")
		}
		if _, err := fmt.Fprintln(table, strings.Join(row, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}
