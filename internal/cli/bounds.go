package cli

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"holdfast"
)

type boundsFlags struct {
	verifyFlags
	method holdfast.BoundsMethod
}

func boundsCommand() *cobra.Command {
	f := boundsFlags{method: holdfast.BoundsMethod{Name: "alpha"}}
	cmd := &cobra.Command{
		Use:   "bounds NETWORK [QUERY]",
		Short: "Bound each output, and each clause's margin, over a query's inputs",
		Long: `Print a proved range for each output over the query's input box, and a proved lower
bound on the margin by which inputs miss each clause of the violation. A clause with
a positive margin cannot occur.

The methods, from loose to tight, are box, zonotope, deeppoly, alpha and exact. The
last one searches until an input attains each bound to within --gap.`,
		Example: `  holdfast bounds examples/braking.onnx examples/brakes_when_close.vnnlib --method deeppoly
  holdfast bounds model.onnx query.vnnlib --method exact --gap 1e-4 --json`,
		Args: arguments(1, 2),
		RunE: f.run,
	}
	flags := cmd.Flags()
	addChoice(cmd, &f.method.Name, "method", "how to bound", "box", "zonotope", "deeppoly", "alpha", "exact")
	flags.Float64Var(&f.method.Gap, "gap", holdfast.DefaultGap, "exact: stop once an input comes within `G` of a bound")
	flags.BoolVar(&f.method.MarginsOnly, "margins", false, "leave the outputs' ranges out")
	f.addLimits(cmd, "for the whole run")
	f.addArithmetic(cmd)
	f.addNetworks(cmd)
	return cmd
}

func (f *boundsFlags) run(cmd *cobra.Command, args []string) error {
	files, err := f.files(args)
	if err != nil {
		return usageError(cmd, err)
	}
	r, err := holdfast.BoundsFiles(cmd.Context(), files, f.method, f.options())
	if err != nil {
		return err
	}
	if f.json {
		return printJSON(cmd.OutOrStdout(), newBoundsJSON(f.method.Name, r))
	}
	return printBounds(cmd.OutOrStdout(), r)
}

func printBounds(out io.Writer, r *holdfast.BoundsResult) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	cell := func(e holdfast.Extreme) string {
		if e.Input == nil {
			return fmt.Sprintf("%.7g", e.Bound)
		}
		return fmt.Sprintf("%.7g (%.7g is attained)", e.Bound, e.Attained)
	}
	for i, box := range r.Boxes {
		if len(r.Boxes) > 1 {
			fmt.Fprintf(w, "Input box %d\n", i)
		}
		if len(box.Outputs) > 0 {
			fmt.Fprintln(w, "output\tat least\tat most")
			for _, o := range box.Outputs {
				fmt.Fprintf(w, "%s\t%s\t%s\n", oneLine(o.Name), cell(o.Least), cell(o.Greatest))
			}
			fmt.Fprintln(w)
		}
		fmt.Fprintln(w, "margin at least\tclause")
		for _, c := range box.Clauses {
			fmt.Fprintf(w, "%s\t%s\n", cell(c.Least), oneLine(c.Clause))
		}
		fmt.Fprintln(w)
	}
	if r.Logits {
		fmt.Fprintln(w, "The outputs are those before the final Softmax, LogSoftmax or ArgMax.")
	}
	if r.Cut {
		fmt.Fprintln(w, "The time ran out, so these bounds are looser than the method's.")
	}
	fmt.Fprintln(w, duration(r.Elapsed))
	return w.Flush()
}

type boundsJSON struct {
	Method  string    `json:"method"`
	Seconds float64   `json:"seconds"`
	Timeout bool      `json:"timeout,omitempty"`
	Logits  bool      `json:"logits,omitempty"`
	Boxes   []boxJSON `json:"boxes"`
}

type boxJSON struct {
	Outputs []outputJSON `json:"outputs,omitempty"`
	Clauses []clauseJSON `json:"clauses"`
}

type outputJSON struct {
	Name  string      `json:"name"`
	Lower extremeJSON `json:"lower"`
	Upper extremeJSON `json:"upper"`
}

type clauseJSON struct {
	Clause string      `json:"clause"`
	Margin extremeJSON `json:"margin"`
}

type extremeJSON struct {
	Bound    number   `json:"bound"`
	Attained *number  `json:"attained,omitempty"`
	Input    []number `json:"input,omitempty"`
}

func newExtremeJSON(e holdfast.Extreme) extremeJSON {
	j := extremeJSON{Bound: number(e.Bound), Input: numbers(e.Input)}
	if e.Input != nil {
		j.Attained = new(number(e.Attained))
	}
	return j
}

func newBoundsJSON(method string, r *holdfast.BoundsResult) boundsJSON {
	j := boundsJSON{Method: method, Seconds: r.Elapsed.Seconds(), Timeout: r.Cut, Logits: r.Logits, Boxes: make([]boxJSON, len(r.Boxes))}
	for i, box := range r.Boxes {
		for _, o := range box.Outputs {
			j.Boxes[i].Outputs = append(j.Boxes[i].Outputs, outputJSON{o.Name, newExtremeJSON(o.Least), newExtremeJSON(o.Greatest)})
		}
		for _, c := range box.Clauses {
			j.Boxes[i].Clauses = append(j.Boxes[i].Clauses, clauseJSON{c.Clause, newExtremeJSON(c.Least)})
		}
	}
	return j
}
