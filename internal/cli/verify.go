package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"holdfast"
	"holdfast/internal/format/source"
	"holdfast/internal/format/vnnlib"
)

type verifyFlags struct {
	solveFlags
	result, proof, warm, expect, assignments string
	networks                                 []string
}

func verifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify NETWORK [QUERY]",
		Short: "Decide whether any input violates a property",
		Long: `Decide whether any input violates a property. The query describes the violation.
The first line of output is the verdict:

  unsat     no input violates: the network is safe
  sat       an input violates, and is shown
  timeout   the time limit came first, or the run was interrupted
  unknown   the run ended undecided, for the reason given

NETWORK is ONNX, .nnet or .rlv; a .rlv file holds its own query. QUERY is VNN-LIB
1.0 or 2.0, or a Marabou text property. Any file may be gzipped. With --network,
the only argument is the query, and the output is as VNN-LIB 2.0 prescribes.`,
		Example: `  holdfast verify examples/braking.onnx examples/brakes_when_close.vnnlib
  holdfast verify model.onnx query.vnnlib --timeout 60 --result out.txt --expect unsat
  holdfast verify examples/monotone.vnnlib --network near=examples/braking.onnx`,
		Args: arguments(1, 2),
		RunE: f.run,
	}
	f.add(cmd, "for the whole run")
	flags := cmd.Flags()
	flags.StringVar(&f.result, "result", "", "write the competition's result to `FILE`")
	flags.StringVar(&f.proof, "proof", "", "write a proof of the verdict to `FILE`, for holdfast check")
	flags.StringVar(&f.warm, "warm", "", "start from the whole or partial proof of a related query in `FILE`")
	addChoice(cmd, &f.expect, "expect", "exit with status 3 on any other verdict",
		string(holdfast.Unsat), string(holdfast.Sat), string(holdfast.Timeout), string(holdfast.Unknown))
	f.addNetworks(cmd)
	flags.StringVar(&f.assignments, "serialise-assignments", "", "write a counterexample to `DIR`, as one ONNX tensor for each variable")
	flags.StringVar(&f.assignments, "assignments", "", "")
	cobra.CheckErr(flags.MarkHidden("assignments"))
	return cmd
}

func (f *verifyFlags) addNetworks(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.networks, "network", nil, "the model for a network that the query declares, as `NAME=FILE`")
}

func (f *verifyFlags) files(args []string) (holdfast.Files, error) {
	if len(f.networks) == 0 {
		if len(args) == 1 && source.Ext(args[0]) == ".vnnlib" {
			return holdfast.Files{}, errors.New("no network is given; name one before the query, or use --network NAME=FILE")
		}
		return holdfast.Files{Network: args[0], Property: strings.Join(args[1:], "")}, nil
	}
	files := holdfast.Files{Property: args[0], Networks: map[string]string{}}
	if len(args) > 1 {
		return files, errors.New("with --network, the only argument is the query")
	}
	for _, pair := range f.networks {
		name, path, _ := strings.Cut(pair, "=")
		if name == "" || path == "" {
			return files, fmt.Errorf("--network takes NAME=FILE, not %q", pair)
		}
		if files.Networks[name] != "" {
			return files, fmt.Errorf("--network gives %s twice", name)
		}
		files.Networks[name] = path
	}
	return files, nil
}

func (f *verifyFlags) run(cmd *cobra.Command, args []string) error {
	files, err := f.files(args)
	if err != nil {
		return usageError(cmd, err)
	}
	inputs := slices.AppendSeq(slices.Clone(args), maps.Values(files.Networks))
	if err := notAnInput(f.proof, inputs...); err != nil {
		return err
	}
	if f.proof != "" && filepath.Clean(f.proof) == filepath.Clean(f.result) {
		return usageError(cmd, errors.New("--proof and --result name the same file"))
	}
	resultFile, err := createResult(f.result, append(inputs, f.warm))
	if err != nil {
		return err
	}
	options := f.options()
	options.Proof, options.Warm = f.proof, f.warm
	capMemory(options.Memory)
	var hangUp func()
	if options.Cluster, hangUp, err = f.remote.dial(cmd); err != nil {
		return cmp.Or(err, saveResult(resultFile, nil))
	}
	defer hangUp()
	line := newLiveLine()
	options.Progress = line.reporter()
	r, err := holdfast.VerifyFiles(cmd.Context(), files, options)
	line.clear()
	saveErr := saveResult(resultFile, r)
	if err != nil {
		return err
	}
	if err := cmp.Or(f.print(cmd, r), saveErr, f.serialise(r)); err != nil {
		return err
	}
	if f.expect != "" && f.expect != string(r.Verdict) {
		return exitError{statusExpected, fmt.Errorf("expected %s, but the verdict is %s", f.expect, r.Verdict)}
	}
	return nil
}

func (f *verifyFlags) print(cmd *cobra.Command, r *holdfast.Result) error {
	for _, warning := range r.Warnings {
		cmd.PrintErrln("holdfast: warning:", oneLine(warning))
	}
	out := cmd.OutOrStdout()
	switch {
	case f.json:
		return printJSON(out, newResultJSON(r))
	case len(f.networks) == 0:
		return printResult(out, r)
	case r.Verdict == holdfast.Sat && f.assignments == "":
		return r.WriteResult(out)
	case r.Verdict == holdfast.Unknown:
		cmd.PrintErrln("holdfast:", r.Reason)
	}
	_, err := fmt.Fprintln(out, strings.Replace(string(r.Verdict), "timeout", "timed-out", 1))
	return err
}

// createResult opens the result file before the run, so that a bad path costs no
// work and no stale verdict outlives a killed run. It returns nil for no path.
func createResult(path string, inputs []string) (*os.File, error) {
	if path == "" {
		return nil, nil
	}
	if err := notAnInput(path, inputs...); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	return file, source.Wrap(path, err)
}

// saveResult writes r, or "error" if r is nil.
func saveResult(file *os.File, r *holdfast.Result) error {
	if file == nil {
		return nil
	}
	if r == nil {
		r = &holdfast.Result{Verdict: "error"}
	}
	return source.Wrap(file.Name(), cmp.Or(r.WriteResult(file), file.Close()))
}

func (f *verifyFlags) serialise(r *holdfast.Result) error {
	if f.assignments == "" || r.Verdict != holdfast.Sat {
		return nil
	}
	if err := os.MkdirAll(f.assignments, 0o777); err != nil {
		return err
	}
	for _, t := range r.Tensors() {
		data := vnnlib.TensorProto(t.Name, t.Type, t.Shape, t.Values)
		if err := os.WriteFile(filepath.Join(f.assignments, t.Name+".pb"), data, 0o666); err != nil {
			return err
		}
	}
	return nil
}
