// Package cli is the command line.
//
// Each command has a file of its own and a line in commands. Commands parse
// flags and print; the work is done by package holdfast.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"

	"holdfast"
)

// commands returns the commands in the order of the help.
func commands() []*cobra.Command {
	return []*cobra.Command{
		verifyCommand(),
		batchCommand(),
		robustCommand(),
		radiusCommand(),
		reportCommand(),
		inspectCommand(),
		boundsCommand(),
		globalCommand(),
		repairCommand(),
		checkCommand(),
		exportCommand(),
		serveCommand(),
		workerCommand(),
		supportsCommand(),
	}
}

// The exit statuses besides 0, which stands for any verdict.
const (
	statusFault    = 1 // a fault of ours, or a failed check
	statusUsage    = 2 // bad usage or input: any error that says nothing else
	statusExpected = 3 // a missed --expect
)

// An exitError gives an error its exit status.
type exitError struct {
	status int
	error
}

// Main runs the program, and returns its exit status. The transport may be nil.
func Main(t Transport) (status int) {
	transport = t
	defer func() {
		if cause := recover(); cause != nil {
			status = fail(&holdfast.InternalError{Cause: cause, Stack: debug.Stack()})
		}
	}()
	stopProfile, err := startProfile()
	if err != nil {
		return fail(err)
	}
	defer stopProfile()
	// The first signal ends the context, and a second one the process.
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, release)
	if err := rootCommand().ExecuteContext(paceCollector(ctx)); err != nil {
		return fail(err)
	}
	return 0
}

// fail prints err on one line, and returns its exit status.
func fail(err error) int {
	fmt.Fprintln(os.Stderr, "holdfast:", oneLine(err.Error()))
	if fault, ok := errors.AsType[*holdfast.InternalError](err); ok {
		fmt.Fprintf(os.Stderr, "This is a fault in Holdfast %s. Please report it, with the following.\n%s", holdfast.Version, fault.Stack)
		return statusFault
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status
	}
	return statusUsage
}

// oneLine keeps text from a file from breaking a line or steering the terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

func rootCommand() *cobra.Command {
	var name bool
	root := &cobra.Command{
		Use:   "holdfast",
		Short: "Prove that no input makes a neural network break a property, or find one that does",
		Example: `  holdfast verify examples/braking.onnx examples/brakes_when_close.vnnlib
  holdfast inspect examples/braking.onnx`,
		Version:       holdfast.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !name {
				return cmd.Help()
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "Holdfast")
			return err
		},
	}
	root.Flags().BoolVar(&name, "name", false, "print the verifier's name")
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	cobra.EnableCommandSorting = false
	root.AddCommand(commands()...)
	return root
}

// usageError points from a mistake on the command line to the help.
func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

// arguments accepts least to most arguments, and shows the usage otherwise.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usageError(cmd, fmt.Errorf("wrong number of arguments for %q", cmd.Use))
		}
		return nil
	}
}
