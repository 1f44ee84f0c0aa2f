package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast"
	"holdfast/internal/format/source"
)

// sampleTimeout is the default time limit of a sample. Without one, a single hard
// sample would keep a whole data set from ending.
const sampleTimeout = seconds(time.Minute)

// dataFlags are the flags of every command over a data set.
type dataFlags struct{ holdfast.Data }

// add registers the flags for the data, and for what must hold near each sample.
func (d *dataFlags) add(cmd *cobra.Command, r *holdfast.Robustness) {
	flags := cmd.Flags()
	flags.StringVar(&r.Norm, "norm", "inf", "the `NORM` of the radius: inf, 2 or 1")
	d.addData(cmd)
	flags.StringVar(&r.Tolerance, "tolerance", "", "regression: outputs must stay within `T` of the targets")
	flags.StringVar(&r.Threshold, "threshold", "", "a classifier with one output: class 1 lies above `T`")
}

func (d *dataFlags) addData(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&d.Path, "data", "", "the samples: an IDX, CIFAR, .npy, .npz or CSV `FILE`, or a folder of images for each class")
	flags.StringVar(&d.Labels, "labels", "", "a `FILE` of labels or targets, if the data do not hold them")
	flags.IntVar(&d.Count, "count", 0, "take the first `N` samples, misclassified ones included")
	flags.StringVar(&d.Mean, "mean", "", "`VALUES` to subtract from the scaled pixels")
	flags.StringVar(&d.Std, "std", "", "`VALUES` to divide by after that")
	flags.StringVar(&d.Scale, "scale", "", "the stored `VALUE` of a white pixel, or none for features without a range")
	flags.StringVar(&d.LabelColumn, "label-column", "", "a table's `COLUMNS` of labels or targets: first, last, none, names or numbers")
	flags.StringVar(&d.Order, "order", "", "the file's channel `ORDER`: chw or hwc")
	flags.StringVar(&d.NetworkOrder, "network-order", "", "the network's channel `ORDER`: chw or hwc")
	flags.BoolVar(&d.BGR, "bgr", false, "the network takes blue first")
}

// check also replaces each @FILE, among --mean, --std and the other values, by that file's text.
func (d *dataFlags) check(cmd *cobra.Command, values ...*string) error {
	if d.Path == "" {
		return usageError(cmd, errors.New("--data is needed"))
	}
	if cmd.Flags().Changed("count") && d.Count < 1 {
		return usageError(cmd, errors.New("--count must be at least 1"))
	}
	for _, value := range append(values, &d.Mean, &d.Std) {
		if path, ok := strings.CutPrefix(*value, "@"); ok {
			text, err := source.Text(path)
			if err != nil {
				return err
			}
			*value = strings.Join(strings.Fields(string(text)), " ")
		}
	}
	return nil
}

type robustFlags struct {
	manyFlags
	data dataFlags
	holdfast.Robustness
}

func robustCommand() *cobra.Command {
	f := robustFlags{manyFlags: manyFlags{solveFlags: solveFlags{timeout: sampleTimeout}}}
	cmd := &cobra.Command{
		Use:   "robust NETWORK --data FILE --eps E",
		Short: "Certify a network on a data set",
		Long: `For each sample, decide whether the network is right on every input within ε of it.

  unsat          the sample is certified
  sat            there is an adversarial example
  misclassified  the network is wrong on the sample itself

Pixels are scaled to 0..1, and stay in that range. ε is in those units, before --mean
and --std. VALUES are exact, such as 0.03 or 2/255: one for all features, or a list with
one for each channel or feature. @FILE reads the list from a file.`,
		Example: `  holdfast robust mnist.onnx --data t10k-images-idx3-ubyte.gz --labels t10k-labels-idx1-ubyte.gz --eps 2/255
  holdfast robust cifar.onnx --data test_batch.bin --eps 0.1 --norm 2 --mean 0.485,0.456,0.406 --std 0.225 --out run
  holdfast robust regressor.onnx --data table.csv --label-column price --eps 0.1,0.1,0 --tolerance 5`,
		Args: arguments(1, 1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.Eps, "eps", "", "the radius `VALUES`; 0 holds a feature fixed")
	f.data.add(cmd, &f.Robustness)
	f.add(cmd, "for each sample")
	return cmd
}

func (f *robustFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.data.check(cmd, &f.Eps, &f.Tolerance); err != nil {
		return err
	}
	network, err := holdfast.LoadNetwork(args[0])
	if err != nil {
		return err
	}
	return f.manyFlags.run(cmd, wording{sampleLine, accuracies}, func(o holdfast.RunOptions) (holdfast.Summary, error) {
		return holdfast.Robust(cmd.Context(), network, f.data.Data, f.Robustness, o)
	})
}

func sampleLine(a *holdfast.Answer) string {
	var words []string
	if a.Name != "" {
		words = append(words, a.Name)
	}
	if a.Label >= 0 {
		words = append(words, fmt.Sprint("label ", a.Label))
	}
	if a.Predicted != a.Label {
		words = append(words, fmt.Sprint("predicted ", a.Predicted))
	}
	if a.Adversarial >= 0 {
		words = append(words, fmt.Sprint("becomes ", a.Adversarial))
	}
	if a.OffTarget {
		words = append(words, "off target as it stands")
	}
	return remarks(strings.Join(words, ", "), a)
}

func accuracies(s holdfast.Summary) string {
	row := func(name string, n int, meaning string) string {
		return fmt.Sprintf("%-19s %5.1f%%  %*d of %d%s\n", name, 100*float64(n)/float64(max(s.Total, 1)), len(fmt.Sprint(s.Total)), n, s.Total, meaning)
	}
	return row("clean accuracy", s.Correct, ", right on the sample itself") +
		row("attacked accuracy", s.Correct-s.Broken, ", right, and no counterexample was found") +
		row("certified accuracy", s.Unsat, ", proved right within the radius") +
		row("undecided", s.Timeout+s.Unknown+s.Failed, undecidedCounts(s))
}
