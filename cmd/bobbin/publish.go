package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/bobbin/bobbin/internal/session"
	"github.com/bobbin/bobbin/internal/spark/conf"
	"github.com/bobbin/bobbin/internal/spark/submitter"
	"github.com/bobbin/bobbin/internal/text/printable"
)

func publishCommand() *cobra.Command {
	var (
		queue string
		pairs []string
		again bool
	)
	cmd := &cobra.Command{
		Use:   "publish",
		Short: "Put Spark, Bobbin and the class-data archive into the site's shared cache",
		Long: `Put Spark, Bobbin and the class-data archive into the folder that spark.bobbin.sharedCache
names, so that users neither upload nor train, and each node holds one copy. Run it as
spark.bobbin.sharedCache.owner, and again after an upgrade of Spark, Bobbin or the
nodes' Java. It runs one small application, and removes nothing that a job may use.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := parseConf(pairs)
			if err != nil {
				return err
			}
			if queue != "" {
				settings[conf.KeyQueue] = queue
			}
			env, err := conf.ParseEnv(os.Environ()).WithSparkEnv(cmd.Context())
			if err != nil {
				return err
			}
			pool := session.NewPool(session.Output{Log: sayLine})
			defer pool.Close()
			return submitter.Publish(cmd.Context(), pool, settings, env, again, func(file submitter.Published) {
				action := "kept"
				if file.Added {
					action = "added"
				}
				fmt.Fprintf(cmd.OutOrStdout(), "%-5s %9s  %s\n", action, describeSize(file.Size), printable.Line(file.URL.Path))
			})
		},
	}
	cmd.Flags().StringVar(&queue, "queue", "", "make the archive in the queue with this `name`")
	cmd.Flags().BoolVar(&again, "again", false, "publish sound files anew too, so that no node uses its old copies")
	declareConf(cmd.Flags(), &pairs)
	return cmd
}
