package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"holdfast"
)

// checkFlags are those of verify's flags that a check heeds.
type checkFlags struct{ verifyFlags }

func checkCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check {NETWORK [QUERY] PROOF | DIR}",
		Short: "Check a proof, independently of the search that wrote it",
		Long: `Check a proof that verify --proof wrote: the steps behind an unsat, or the
counterexample behind a sat. Nothing in the file is trusted. The first line of
output is "accepted" or "refused", and a refusal has exit status 1.

Given the folder of a run with --proofs, check the proof of each answer in it.`,
		Example: `  holdfast verify examples/braking.onnx examples/brakes_when_close.vnnlib --proof braking.proof
  holdfast check examples/braking.onnx examples/brakes_when_close.vnnlib braking.proof`,
		Args: arguments(1, 3),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&f.json, "json", false, "print JSON, one object on a line")
	flags.Var(&f.timeout, "timeout", "time limit for each proof, in seconds or such as 5m")
	flags.Var(&f.workers, "workers", "cores to use (default all)")
	addChoice(cmd, &f.arithmetic, "arithmetic", "what the proof must hold in (default float32 if it or the query says so, else real)",
		string(holdfast.Real), string(holdfast.Float32))
	f.addNetworks(cmd)
	return cmd
}

// checkJSON is what check --json prints for one proof.
type checkJSON struct {
	Index      *int                `json:"index,omitempty"`
	Accepted   bool                `json:"accepted"`
	Reason     string              `json:"reason,omitempty"`
	Verdict    holdfast.Verdict    `json:"verdict,omitempty"`
	Arithmetic holdfast.Arithmetic `json:"arithmetic,omitempty"`
	Producer   string              `json:"producer,omitempty"`
	Seconds    float64             `json:"seconds,omitempty"`
	Bounds     int64               `json:"bounds,omitempty"`
	Lemmas     int64               `json:"lemmas,omitempty"`
	Leaves     int64               `json:"leaves,omitempty"`
	Exact      int64               `json:"exact,omitempty"`
}

func newCheckJSON(c *holdfast.Checked, err error) checkJSON {
	if refused, ok := errors.AsType[*holdfast.RefusedError](err); ok {
		return checkJSON{Reason: refused.Reason}
	}
	if err != nil {
		return checkJSON{Reason: err.Error()}
	}
	return checkJSON{
		Accepted: true, Verdict: c.Verdict, Arithmetic: c.Arithmetic, Producer: c.Producer,
		Seconds: float64(c.Elapsed.Microseconds()) / 1e6, Bounds: c.Bounds, Lemmas: c.Lemmas, Leaves: c.Leaves, Exact: c.Exact,
	}
}

func (f *checkFlags) run(cmd *cobra.Command, args []string) error {
	last := len(args) - 1
	if last == 0 {
		return f.checkRun(cmd, args[0])
	}
	files, err := f.files(args[:last])
	if err != nil {
		return usageError(cmd, err)
	}
	c, err := holdfast.CheckFiles(cmd.Context(), files, args[last], f.options())
	_, refused := errors.AsType[*holdfast.RefusedError](err)
	if err != nil && !refused {
		return err
	}
	var printErr error
	switch out := cmd.OutOrStdout(); {
	case f.json:
		printErr = printJSON(out, newCheckJSON(c, err))
	case refused:
		_, printErr = fmt.Fprintln(out, "refused")
	default:
		printErr = printChecked(out, c)
	}
	if refused {
		return exitError{statusFault, err}
	}
	return printErr
}

func (f *checkFlags) checkRun(cmd *cobra.Command, dir string) error {
	out, total, refusals := cmd.OutOrStdout(), 0, []string(nil)
	err := holdfast.CheckRun(cmd.Context(), dir, f.options(), func(index int, c *holdfast.Checked, err error) error {
		if total++; err != nil {
			refusals = append(refusals, fmt.Sprintf("%5d  %s\n", index, oneLine(err.Error())))
		}
		if !f.json {
			return nil
		}
		j := newCheckJSON(c, err)
		j.Index = &index
		return printJSON(out, j)
	})
	if err == nil && !f.json {
		outcome := map[bool]string{true: "accepted", false: "refused"}[len(refusals) == 0]
		_, err = fmt.Fprintf(out, "%s\n%s%d of %s accepted\n", outcome, strings.Join(refusals, ""), total-len(refusals), plural(total, "proof"))
	}
	if err == nil && len(refusals) > 0 {
		return exitError{statusFault, fmt.Errorf("%s: %s refused", dir, plural(len(refusals), "proof"))}
	}
	return err
}

func printChecked(w io.Writer, c *holdfast.Checked) error {
	shows, work := "sat: its counterexample violates the property", ""
	if c.Verdict == holdfast.Unsat {
		shows, work = "unsat: no input violates the property", fmt.Sprintf(", %s, %s", plural(c.Bounds, "neuron bound"), plural(c.Leaves, "leaf"))
	}
	if c.Arithmetic == holdfast.Float32 {
		shows += map[holdfast.Verdict]string{holdfast.Sat: " in float32", holdfast.Unsat: ", over the reals or in float32"}[c.Verdict]
	}
	_, err := fmt.Fprintf(w, "accepted\nThe proof shows %s.\n%s%s\n", shows, duration(c.Elapsed), work)
	return err
}
