package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast"
)

type repairFlags struct {
	solveFlags
	data                dataFlags
	out, domain, method string
	regression          bool
}

func repairCommand() *cobra.Command {
	f := repairFlags{solveFlags: solveFlags{timeout: seconds(10 * time.Minute)}, method: "bounds"}
	cmd := &cobra.Command{
		Use:   "repair NETWORK QUERY... --out FIXED.onnx",
		Short: "Train a network until its properties are proved",
		Long: `Change an ONNX network's weights until every query is unsat, and keep its behaviour
otherwise: on --data, or else as the original's over --domain or the queries' boxes.

The first line of output is "repaired" once the written file has been verified. Otherwise
it is "failed", nothing is written, and the exit status is 1.`,
		Example: `  holdfast repair examples/braking.onnx examples/needless_braking.vnnlib examples/brakes_when_close.vnnlib --out fixed.onnx
  holdfast repair mnist.onnx image7.vnnlib image9.vnnlib --data train.npz --out fixed.onnx`,
		Args: arguments(2, math.MaxInt),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "write the repaired network to `FILE`")
	flags.StringVar(&f.domain, "domain", "", "imitate the original over the input boxes of the property in `FILE`")
	addChoice(cmd, &f.method, "method", "train on counterexamples and bounds, or only on spurious counterexamples", "bounds", "spurious")
	f.data.addData(cmd)
	flags.BoolVar(&f.regression, "regression", false, "the data hold a target for each output, and not a label")
	f.addLimits(cmd, "for the whole repair")
	f.addArithmetic(cmd)
	return cmd
}

func (f *repairFlags) load(cmd *cobra.Command, queries []string) (properties []*holdfast.Property, o holdfast.RepairOptions, err error) {
	if f.data.Path != "" {
		if err := f.data.check(cmd); err != nil {
			return nil, o, err
		}
	}
	o = holdfast.RepairOptions{Options: f.options(), Data: f.data.Data, Regression: f.regression, Spurious: f.method == "spurious"}
	if f.domain != "" {
		if o.Domain, err = holdfast.LoadProperty(f.domain); err != nil {
			return nil, o, err
		}
	}
	for _, path := range queries {
		p, err := holdfast.LoadProperty(path)
		if err != nil {
			return nil, o, err
		}
		properties = append(properties, p)
	}
	return properties, o, nil
}

func (f *repairFlags) run(cmd *cobra.Command, args []string) error {
	if f.out == "" {
		return usageError(cmd, errors.New("name the file to write with --out"))
	}
	if err := notAnInput(f.out, append([]string{f.domain, f.data.Path, f.data.Labels}, args...)...); err != nil {
		return err
	}
	network, err := holdfast.LoadNetwork(args[0])
	if err != nil {
		return err
	}
	properties, o, err := f.load(cmd, args[1:])
	if err != nil {
		return err
	}
	capMemory(o.Memory)
	line := newLiveLine()
	if line != nil {
		o.Report = func(round int, verdicts []holdfast.Verdict) { line.show(fmt.Sprint("round ", round, "  ", verdicts)) }
	}
	r, err := holdfast.Repair(cmd.Context(), network, properties, f.out, o)
	if line.clear(); err != nil {
		return err
	}
	if err := f.print(cmd.OutOrStdout(), args[1:], r); err != nil || r.Proved {
		return err
	}
	return exitError{statusFault, errors.New("the repair failed, so nothing was written")}
}

func (f *repairFlags) print(w io.Writer, queries []string, r *holdfast.Repaired) error {
	outcome := map[bool]string{true: "repaired", false: "failed"}[r.Proved]
	if f.json {
		results := make([]resultJSON, len(r.Results))
		for i, result := range r.Results {
			results[i] = newResultJSON(result)
		}
		return printJSON(w, struct {
			Verdict string         `json:"verdict"`
			Seconds float64        `json:"seconds"`
			Rounds  int            `json:"rounds"`
			Queries []resultJSON   `json:"queries"`
			Drift   holdfast.Drift `json:"drift"`
		}{outcome, r.Elapsed.Seconds(), r.Rounds, results, r.Drift})
	}
	var b strings.Builder
	fmt.Fprintln(&b, outcome)
	for i, result := range r.Results {
		fmt.Fprintf(&b, "  %-8s %s\n", result.Verdict, oneLine(queries[i]))
	}
	if d := r.Drift; d.Samples > 0 {
		fmt.Fprintf(&b, "On %s that broke no property, outputs moved by %.3g on average and %.3g at most.\n", plural(d.Samples, "input"), d.MeanChange, d.LargestChange)
		fmt.Fprintf(&b, "The highest output is the same on %.2f%% of them, and the lowest on %.2f%%.\n", 100*d.SameHighest, 100*d.SameLowest)
	}
	if a := r.Drift.Accuracy; a != nil {
		fmt.Fprintf(&b, "Accuracy on the data went from %.2f%% to %.2f%%.\n", 100*a[0], 100*a[1])
	}
	fmt.Fprintf(&b, "The weights moved by %.2g%%.\n%s, %s of training\n", 100*r.Drift.Weights, duration(r.Elapsed), plural(r.Rounds, "round"))
	_, err := io.WriteString(w, b.String())
	return err
}
