package cli

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"holdfast"
)

func reportCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Write one HTML page on the runs in some folders",
		Long: `Write one self-contained HTML page on the runs that --out recorded: a summary of
each, plots that compare them, the workers' load, a sortable table, and each
counterexample beside its original. Shards of one run are merged. The page's
path is printed.`,
		Example: `  holdfast report runs/mnist
  holdfast report runs/before runs/after --out comparison.html`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if out == "-" {
				return holdfast.Report(cmd.OutOrStdout(), dirs...)
			}
			if out == "" {
				if out = "report.html"; len(dirs) == 1 {
					out = filepath.Join(dirs[0], out)
				}
			}
			// An earlier page stays if the folders cannot be read.
			var page bytes.Buffer
			if err := holdfast.Report(&page, dirs...); err != nil {
				return err
			}
			if err := os.WriteFile(out, page.Bytes(), 0o666); err != nil {
				return fmt.Errorf("cannot write the report: %w", err)
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), out)
			return err
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write the page to `FILE`, or to standard output for - (default: report.html, in DIR if there is only one)")
	return cmd
}
