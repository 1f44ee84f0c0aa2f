package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"holdfast"
	"holdfast/internal/format/vnnlib"
)

func inspectCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect [NETWORK [QUERY]]",
		Short: "Show shapes, operators, sizes and all that is unsupported, and the devices",
		Long: `Show a network's shapes, operators and sizes and, if a query is given, its boxes
and clauses. Everything that is unsupported is listed at once, and makes the
exit status 2.

It also lists the devices that --device can name; with no network, only those.`,
		Example: "  holdfast inspect examples/braking.onnx examples/brakes_when_close.vnnlib",
		Args:    arguments(0, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return printDevices(cmd.OutOrStdout(), asJSON)
			}
			in, err := holdfast.Inspect(args[0], strings.Join(args[1:], ""))
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), in)
			} else {
				err = printInspection(cmd.OutOrStdout(), in)
			}
			if err == nil && len(in.Unsupported) > 0 {
				err = fmt.Errorf("%s: cannot be verified, for the %s listed", args[0], plural(len(in.Unsupported), "reason"))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func printDevices(w io.Writer, asJSON bool) error {
	devices := holdfast.Devices()
	if asJSON {
		return printJSON(w, map[string]any{"devices": devices})
	}
	var b strings.Builder
	for _, d := range devices {
		fmt.Fprintf(&b, "%-12s %s\n", d.Name, oneLine(model(d)))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func model(d holdfast.Device) string {
	if d.Memory == 0 {
		return d.Model
	}
	return fmt.Sprintf("%s (%s, %s)", d.Model, d.Kind, units.BytesSize(float64(d.Memory)))
}

func printInspection(w io.Writer, in *holdfast.Inspection) error {
	var b strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "%-12s %s\n", label, oneLine(fmt.Sprintf(format, args...)))
	}
	line("format", "%s", in.Format)
	if in.Producer != "" {
		line("producer", "%s", in.Producer)
	}
	for _, p := range in.Inputs {
		line("input", "%s %s %s", p.Name, p.Type, vnnlib.Brackets(p.Shape))
	}
	for _, p := range in.Outputs {
		line("output", "%s %s %s", p.Name, p.Type, vnnlib.Brackets(p.Shape))
	}
	var operators []string
	for _, name := range slices.Sorted(maps.Keys(in.Operators)) {
		operators = append(operators, fmt.Sprintf("%d %s", in.Operators[name], name))
	}
	line("operators", "%s", strings.Join(operators, ", "))
	if len(in.Unsupported) == 0 || in.Parameters > 0 {
		line("parameters", "%d", in.Parameters)
		line("neurons", "%s, %s, %s", plural(in.ReLUs, "ReLU"), plural(in.Curves, "smooth curve"), plural(in.Products, "product"))
	}
	if p := in.Property; p != nil {
		line("variables", "%s (%d free), %s", plural(p.Inputs, "input"), p.FreeInputs, plural(p.Outputs, "output"))
		line("violation", "%s, %s, %s", plural(p.Boxes, "box"), plural(p.Clauses, "clause"), plural(p.Constraints, "constraint"))
		line("arithmetic", "%s", p.Arithmetic)
	}
	for _, d := range in.Devices {
		line("device", "%s: %s", d.Name, model(d))
	}
	for _, reason := range in.Unsupported {
		line("unsupported", "%s", reason)
	}
	_, err := io.WriteString(w, b.String())
	return err
}
