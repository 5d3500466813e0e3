package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin/bobbin/internal/printable"
	"github.com/bobbin/bobbin/launcher"
)

func doctorCommand() *cobra.Command {
	var (
		queue    string
		settings []string
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine and the cluster, and say how to mend what is wrong",
		Long: `Check Spark, Java, the site files, Bobbin's own binaries, your credentials, the
ResourceManager, the queue, the nodes, and your staging folder and cache. Nothing
is submitted, and nothing is left behind. The exit code is 1 if anything is broken.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := launcher.DiagnoseOptions{Settings: map[string]string{}, OnFinding: func(f launcher.Finding) {
				fmt.Fprintf(cmd.OutOrStdout(), "%-8s %-16s %s\n", f.Health, f.Subject, printable.Line(f.Detail))
			}}
			for _, setting := range settings {
				key, value, ok := strings.Cut(setting, "=")
				if !ok {
					return fmt.Errorf("--conf takes key=value, not %q", setting)
				}
				options.Settings[key] = value
			}
			if queue != "" {
				options.Settings["spark.yarn.queue"] = queue
			}
			l, err := launcher.New(cmd.Context(), launcher.Options{})
			if err != nil {
				return err
			}
			defer l.Close()
			if slices.ContainsFunc(l.Diagnose(cmd.Context(), options), func(f launcher.Finding) bool { return f.Health == launcher.Broken }) {
				return exitCode(1)
			}
			return cmd.Context().Err()
		},
	}
	cmd.Flags().StringVar(&queue, "queue", "", "check the queue with this `name`")
	cmd.Flags().StringArrayVarP(&settings, "conf", "c", nil, "a `key=value` that your jobs set, such as spark.yarn.stagingDir")
	return cmd
}
