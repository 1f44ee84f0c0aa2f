package cli

import (
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast"
	"holdfast/internal/format/source"
)

// exportFlags adds to those of verify's flags that an export heeds.
type exportFlags struct {
	verifyFlags
	out        string
	indicators bool
}

func exportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export NETWORK [QUERY] --out FILE.mps",
		Short: "Write a query as a MILP for another solver, or rewrite a MILP's indicators",
		Long: `Write a piecewise-linear network and a query as a mixed-integer linear programme
in free MPS, with tightened bounds. Its optimum is the least margin by which an
input misses the violation: above zero means unsat, and below zero sat.

Given a .mps file in place of the network and the query, rewrite its indicator
constraints as big-M rows, which every solver reads.`,
		Example: `  holdfast export examples/braking.onnx examples/brakes_when_close.vnnlib --out braking.mps
  holdfast export with-indicators.mps --out big-m.mps`,
		Args: arguments(1, 2),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.out, "out", "", "write the programme to `FILE`, gzipped if it ends in .gz")
	flags.BoolVar(&f.indicators, "indicators", false, "write disjunctions as indicator constraints, not as big-M rows")
	f.addLimits(cmd, "for finding the bounds")
	f.addNetworks(cmd)
	return cmd
}

func (f *exportFlags) run(cmd *cobra.Command, args []string) error {
	start := time.Now()
	files, err := f.files(args)
	rewrite := source.Ext(files.Network) == ".mps"
	switch {
	case err != nil:
	case f.out == "":
		err = errors.New("name the file to write with --out")
	case rewrite && (len(args) > 1 || f.indicators):
		err = errors.New("an MPS file is rewritten on its own, with no query and no --indicators")
	}
	if err != nil {
		return usageError(cmd, err)
	}
	if _, err := os.Stat(filepath.Dir(f.out)); err != nil {
		return source.Wrap(f.out, err)
	}
	if err := notAnInput(f.out, slices.AppendSeq(slices.Clone(args), maps.Values(files.Networks))...); err != nil {
		return err
	}
	var m *holdfast.MILP
	if rewrite {
		m, err = holdfast.LoadMILP(files.Network)
	} else {
		options := f.options()
		capMemory(options.Memory)
		m, err = holdfast.ExportFiles(cmd.Context(), files, options)
	}
	if err == nil && !f.indicators {
		err = source.Wrap(args[0], m.BigM())
	}
	if err != nil {
		return err
	}
	if err := writeMILP(f.out, m); err != nil {
		return source.Wrap(f.out, err)
	}
	return f.print(cmd, m.Size(), time.Since(start))
}

func writeMILP(path string, m *holdfast.MILP) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if !strings.EqualFold(filepath.Ext(path), ".gz") {
		return cmp.Or(m.WriteMPS(file), file.Close())
	}
	packed := gzip.NewWriter(file)
	return cmp.Or(m.WriteMPS(packed), packed.Close(), file.Close())
}

func (f *exportFlags) print(cmd *cobra.Command, size holdfast.MILPSize, elapsed time.Duration) error {
	if f.json {
		return printJSON(cmd.OutOrStdout(), struct {
			holdfast.MILPSize
			Seconds float64 `json:"seconds"`
		}{size, float64(elapsed.Microseconds()) / 1e6})
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s: %s (%d integer), %s (%d with an indicator), %s.\n", oneLine(f.out),
		plural(size.Columns, "column"), size.Integers, plural(size.Rows, "row"), size.Indicators, plural(size.Nonzeros, "nonzero"))
	return err
}
