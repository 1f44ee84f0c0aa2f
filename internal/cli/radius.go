package cli

import (
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"holdfast"
)

type radiusFlags struct {
	manyFlags
	data dataFlags
	holdfast.Radii
}

func radiusCommand() *cobra.Command {
	f := radiusFlags{manyFlags: manyFlags{solveFlags: solveFlags{timeout: sampleTimeout}}}
	cmd := &cobra.Command{
		Use:   "radius NETWORK --data FILE",
		Short: "Find the largest safe radius around each sample",
		Long: `For each sample, prove a radius within which the network is right (lower), and find a
counterexample just beyond it (upper).

  sat            the two are within --precision
  unsat          the largest radius is safe
  timeout        both hold, but they are further apart
  misclassified  the network is wrong on the sample itself

Radii are in the units of robust's --eps.`,
		Example: `  holdfast radius examples/shapes.onnx --data examples/shapes.csv --count 5
  holdfast radius mnist.onnx --data mnist.csv --norm 2 --precision 0.01 --out radii
  holdfast radius mnist.onnx --data mnist.csv --grid 0.001:0.4:0.002`,
		Args: arguments(1, 1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Float64Var(&f.Precision, "precision", 0, fmt.Sprintf("stop once upper − lower is at most `P` (default %g)", holdfast.DefaultPrecision))
	flags.Float64Var(&f.Max, "max", 0, "the largest radius `R` to try (default: one that reaches every image; else 1000)")
	flags.StringVar(&f.Grid, "grid", "", "ask only about this `LIST` of radii and ranges FROM:TO:STEP")
	flags.BoolVar(&f.Cold, "cold", false, "plain bisection, with nothing shared between its queries")
	flags.StringVar(&f.Eps, "eps", "", "each feature's share of the radius, as `VALUES`; 0 holds one fixed (default 1)")
	f.data.add(cmd, &f.Robustness)
	f.add(cmd, "for each sample")
	return cmd
}

func (f *radiusFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.data.check(cmd, &f.Eps, &f.Tolerance); err != nil {
		return err
	}
	network, err := holdfast.LoadNetwork(args[0])
	if err != nil {
		return err
	}
	var lowers, uppers []float64
	words := wording{
		answer: func(a *holdfast.Answer) string {
			if a.Verdict == holdfast.Misclassified || a.Verdict == holdfast.Failed {
				return sampleLine(a)
			}
			lowers, uppers = append(lowers, a.Lower), append(uppers, a.Upper)
			return fmt.Sprintf("%-24s %s", bracketText(a.Lower, a.Upper), sampleLine(a))
		},
		summary: func(s holdfast.Summary) string {
			text := counts(s) + "\n"
			if len(lowers) > 0 {
				text += "median radius where the network is right: " + bracketText(median(lowers), median(uppers)) + "\n"
			}
			return text
		},
	}
	return f.manyFlags.run(cmd, words, func(o holdfast.RunOptions) (holdfast.Summary, error) {
		return holdfast.Radius(cmd.Context(), network, f.data.Data, f.Radii, o)
	})
}

func bracketText(lower, upper float64) string {
	if math.IsInf(upper, 1) {
		return fmt.Sprintf("at least %.6g", lower)
	}
	return fmt.Sprintf("%.6g to %.6g", lower, upper)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
