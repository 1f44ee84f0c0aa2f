package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/format/onnx"
)

// A capability is a question of VNN-LIB 2.0's command line, with its answer.
type capability struct {
	name, usage string
	answer      func() []string
}

func capabilities() []capability {
	fixed := func(lines ...string) func() []string { return func() []string { return lines } }
	return []capability{
		{"onnx-opset-versions", "the first and the last ONNX opset", fixed(strconv.Itoa(onnx.MinOpset), strconv.Itoa(onnx.MaxOpset))},
		{"onnx-element-types", "the types whose arithmetic a verdict can hold in", fixed("real", "float32")},
		{"onnx-operators", "the ONNX operators", onnx.Operators},
		{"vnnlib-versions", "the first and the last version of VNN-LIB", fixed("1.0", "2.0")},
		{"hidden-node-theories", "whether queries may name hidden nodes", fixed("NH", "H")},
		{"multiple-input-output-theories", "whether networks may have several inputs and outputs", fixed("SIO", "MIO")},
		{"multiple-inputs-output-theories", "", fixed("SIO", "MIO")}, // as the standard's example spells it
		{"multiple-network-theories", "whether queries may have several networks", fixed("SNET", "MENET", "MINET", "MNET")},
		{"multiple-node-comparison-theories", "whether a comparison may span several tensors", fixed("SNC", "MNC")},
		{"arithmetic-complexity-theories", "the kinds of comparison", fixed("BND", "OUTC", "LIN")},
		{"optimised-disjunctive-reasoning", "whether disjunctions are more than expanded", fixed("true")},
		{"serialise-assignments", "whether verify has the option of that name", fixed("true")},
	}
}

func supportsCommand() *cobra.Command {
	all := capabilities()
	asked := make([]bool, len(all))
	cmd := &cobra.Command{
		Use:     "supports --CAPABILITY",
		Short:   "List what can be verified, as VNN-LIB 2.0 prescribes",
		Example: "  holdfast supports --onnx-operators",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var lines []string
			for i, c := range all {
				if asked[i] {
					lines = append(lines, c.answer()...)
				}
			}
			if lines == nil {
				return usageError(cmd, errors.New("name a capability, such as --onnx-operators"))
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), strings.Join(lines, "\n"))
			return err
		},
	}
	cmd.Flags().SortFlags = false
	for i, c := range all {
		cmd.Flags().BoolVar(&asked[i], c.name, false, c.usage)
		cmd.Flags().Lookup(c.name).Hidden = c.usage == ""
	}
	return cmd
}
