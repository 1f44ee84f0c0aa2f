package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast"
)

type globalFlags struct {
	solveFlags
	holdfast.Continuity
}

func globalCommand() *cobra.Command {
	var f globalFlags
	cmd := &cobra.Command{
		Use:   "global NETWORK DOMAIN --delta D",
		Short: "Bound how far outputs differ between any two near inputs",
		Long: `Decide whether any two inputs of a domain that differ by at most δ in each element have
outputs that differ by less than ε. The verdict is unsat if so, and sat with a pair that
breaks it. Without --eps, bracket the smallest such ε, for a minute at most by default.

DOMAIN is a property file. Its input box is used, and its conditions on outputs are not.`,
		Example: `  holdfast global examples/braking.onnx examples/brakes_when_close.vnnlib --delta 1,0.5
  holdfast global model.onnx domain.vnnlib --delta 0.01 --eps 0.2`,
		Args: arguments(2, 2),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Delta, "delta", "", "how far inputs may differ: one of the `VALUES` for all, or one for each")
	flags.StringVar(&f.Eps, "eps", "", "outputs must differ by less than `E`")
	flags.Float64Var(&f.Precision, "precision", holdfast.DefaultGlobalPrecision, "without --eps: stop once upper is within the share `P` of lower")
	f.addLimits(cmd, "for the whole run")
	return cmd
}

func (f *globalFlags) run(cmd *cobra.Command, args []string) error {
	network, err := holdfast.LoadNetwork(args[0])
	if err != nil {
		return err
	}
	domain, err := holdfast.LoadProperty(args[1])
	if err != nil {
		return err
	}
	o := f.options()
	if capMemory(o.Memory); f.Eps == "" && o.Timeout == 0 {
		o.Timeout = time.Minute // a bracket is of use however wide it is
	}
	r, err := holdfast.Global(cmd.Context(), network, domain, f.Continuity, o)
	if err != nil {
		return err
	}
	if !f.json {
		return f.print(cmd.OutOrStdout(), r)
	}
	j := struct {
		resultJSON
		Lower   number     `json:"lower"`
		Upper   number     `json:"upper"`
		Inputs  [][]number `json:"inputs,omitempty"`
		Outputs [][]number `json:"outputs,omitempty"`
	}{resultJSON: resultJSON{Verdict: r.Verdict, Seconds: r.Elapsed.Seconds(), Subproblems: r.Subproblems, Device: "cpu", Reason: r.Reason}}
	j.Lower, j.Upper = number(r.Lower), number(r.Upper)
	for side := 0; side < 2 && r.Inputs[side] != nil; side++ {
		j.Inputs, j.Outputs = append(j.Inputs, numbers(r.Inputs[side])), append(j.Outputs, numbers(r.Outputs[side]))
	}
	return printJSON(cmd.OutOrStdout(), j)
}

func (f *globalFlags) print(w io.Writer, r *holdfast.GlobalResult) error {
	var b strings.Builder
	fmt.Fprintln(&b, r.Verdict)
	switch {
	case r.Verdict == holdfast.Unsat:
		fmt.Fprintf(&b, "The outputs of any two near inputs differ by less than %s.\n", f.Eps)
	case r.Reason != "":
		fmt.Fprintf(&b, "Undecided: %s.\n", r.Reason)
	case f.Eps != "":
		fmt.Fprintf(&b, "The outputs of two near inputs differ by %s or more.\n", f.Eps)
	}
	fmt.Fprintf(&b, "The largest difference is %s.\n", bracketText(r.Lower, r.Upper))
	for side := 0; side < 2 && r.Inputs[side] != nil && r.Verdict != holdfast.Unsat; side++ {
		fmt.Fprintf(&b, "  X = %s\n  Y = %s\n", shortened(r.Inputs[side]), shortened(r.Outputs[side]))
	}
	fmt.Fprintf(&b, "%s, %s\n", duration(r.Elapsed), plural(r.Subproblems, "subproblem"))
	_, err := io.WriteString(w, b.String())
	return err
}
