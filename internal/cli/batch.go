package cli

import (
	"github.com/spf13/cobra"

	"holdfast"
)

func batchCommand() *cobra.Command {
	var f manyFlags
	cmd := &cobra.Command{
		Use:   "batch INSTANCES.csv",
		Short: "Decide a list of queries",
		Long: `Decide a list of queries, easy ones first, and print each answer as it is settled.

Each row of the list is network,property,time-out, as in VNN-COMP. Paths start at
the list's folder. A bad row gets the verdict error, and the rest go on.`,
		Example: `  holdfast batch examples/instances.csv
  holdfast batch instances.csv --out run --timeout 600`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			words := wording{
				answer:  func(a *holdfast.Answer) string { return remarks(a.Network+" "+a.Property, a) },
				summary: func(s holdfast.Summary) string { return counts(s) + "\n" },
			}
			return f.run(cmd, words, func(o holdfast.RunOptions) (holdfast.Summary, error) {
				return holdfast.Batch(cmd.Context(), args[0], o)
			})
		},
	}
	f.add(cmd, "for each query, in place of the list's")
	return cmd
}
