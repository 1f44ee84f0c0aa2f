package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"holdfast"
)

// solveFlags are the flags of every command that solves.
type solveFlags struct {
	json       bool
	timeout    seconds
	workers    count
	memory     size
	attack     bool
	engine     string
	device     string
	arithmetic string
	remote     serverFlags
}

// add registers the flags. The time limit's help says what it is for, such as
// "for each query".
func (f *solveFlags) add(cmd *cobra.Command, timeoutScope string) {
	f.addLimits(cmd, timeoutScope)
	flags := cmd.Flags()
	flags.BoolVar(&f.attack, "attack", true, "look for counterexamples by gradient steps")
	flags.StringVar(&f.engine, "engine", "", "the method `NAME`: "+strings.Join(holdfast.Engines(), ", ")+", or ORDER,SPLIT,BOUND")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("engine", cobra.FixedCompletions(holdfast.Engines(), cobra.ShellCompDirectiveNoFileComp)))
	f.addArithmetic(cmd)
	f.addDevice(cmd)
	f.remote.add(cmd, serverUsage)
}

// addLimits registers only --json and the flags for time, cores and memory.
func (f *solveFlags) addLimits(cmd *cobra.Command, timeoutScope string) {
	flags := cmd.Flags()
	flags.SortFlags, f.attack = false, true
	flags.BoolVar(&f.json, "json", false, "print JSON, one object on a line")
	flags.Var(&f.timeout, "timeout", "time limit "+timeoutScope+", in seconds or such as 5m")
	f.addMachine(cmd)
}

func (f *solveFlags) addMachine(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(&f.workers, "workers", "cores to use (default all); with 1, a run repeats exactly")
	flags.Var(&f.memory, "memory", "memory cap, such as 500M or 4G (default half of the machine's)")
}

func (f *solveFlags) addDevice(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.device, "device", "auto", "search on the device `NAME`: auto, cpu, opencl or opencl:N, as inspect lists them")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("device", cobra.FixedCompletions([]string{"auto", "cpu", "opencl"}, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *solveFlags) addArithmetic(cmd *cobra.Command) {
	addChoice(cmd, &f.arithmetic, "arithmetic", "what unsat must hold in (default real, or as VNN-LIB 2.0 declares)",
		string(holdfast.Real), string(holdfast.Float32))
}

// options returns what the flags ask for.
func (f *solveFlags) options() holdfast.Options {
	return holdfast.Options{
		Timeout:    time.Duration(f.timeout),
		Workers:    int(f.workers),
		Memory:     cmp.Or(int64(f.memory), holdfast.DefaultMemory()),
		NoAttack:   !f.attack,
		Engine:     f.engine,
		Device:     f.device,
		Arithmetic: holdfast.Arithmetic(f.arithmetic),
	}
}

// seconds is a flag for a positive time.
type seconds time.Duration

func (s *seconds) Type() string { return "SECONDS" }

func (s *seconds) String() string {
	return strconv.FormatFloat(time.Duration(*s).Seconds(), 'f', -1, 64)
}

func (s *seconds) Set(text string) error {
	const longest = 1e9 // thirty years
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		d, _ := time.ParseDuration(text)
		value = d.Seconds()
	}
	if !(value > 0) {
		return errors.New("give a positive time, such as 30, 0.5 or 10m")
	}
	*s = max(1, seconds(min(value, longest)*float64(time.Second)))
	return nil
}

// count is a flag for a number of workers.
type count int

func (c *count) Type() string   { return "N" }
func (c *count) String() string { return strconv.Itoa(int(*c)) }

func (c *count) Set(text string) error {
	const most = 4096
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return fmt.Errorf("give a whole number from 1 to %d", most)
	}
	*c = count(n)
	return nil
}

// size is a flag for an amount of memory. Its units are powers of 1024.
type size int64

func (s *size) Type() string   { return "SIZE" }
func (s *size) String() string { return strconv.FormatInt(int64(*s), 10) }

func (s *size) Set(text string) error {
	const least = 16 << 20
	bytes, err := units.RAMInBytes(text)
	if err != nil || bytes < least {
		return errors.New("give a size of 16M or more, such as 500M or 4G")
	}
	*s = size(bytes)
	return nil
}

// A choice is a flag that takes one of a few words.
type choice struct {
	value *string
	words []string
}

// addChoice registers such a flag, with its words for the shell to complete.
func addChoice(cmd *cobra.Command, value *string, name, usage string, words ...string) {
	cmd.Flags().Var(choice{value, words}, name, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func (c choice) Type() string   { return strings.Join(c.words, "|") }
func (c choice) String() string { return *c.value }

func (c choice) Set(text string) error {
	if !slices.Contains(c.words, text) {
		return fmt.Errorf("give one of %s", strings.Join(c.words, ", "))
	}
	*c.value = text
	return nil
}

// notAnInput refuses an output file that would replace one of the inputs.
func notAnInput(output string, inputs ...string) error {
	target, _ := os.Stat(output)
	for _, input := range inputs {
		if info, _ := os.Stat(input); os.SameFile(target, info) {
			return fmt.Errorf("%s: this is an input, and would be replaced; name another file for the output", output)
		}
	}
	return nil
}
