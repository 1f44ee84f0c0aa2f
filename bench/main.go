// Command bench runs folders of benchmarks, one process for each query, and
// checks the verdicts against the expected ones.
//
//	go run ./bench [flags] FOLDER…
//
// It exits with status 1 if any answer is wrong or any run fails. README.md in
// this folder describes the folders and the flags.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
)

type settings struct {
	filter
	holdfast, args, peer, baseline, csv, python string
	limit                                       float64
	replay, check, verbose                      bool
}

var errFaults = errors.New("there were wrong answers or failed runs")

func main() {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	release()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parse(args []string) (s settings, folders []string, err error) {
	flags := pflag.NewFlagSet("go run ./bench [flags] FOLDER…", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Float64Var(&s.limit, "cap", 0, "limit each query to `SECONDS`, if its own limit is longer")
	flags.BoolVar(&s.known, "known", false, "only queries with a known answer")
	flags.StringVar(&s.expected, "only", "", "only queries that expect `VERDICT`")
	flags.StringVar(&s.match, "match", "", "only queries whose \"network,property\" matches `REGEXP`")
	flags.IntVar(&s.every, "every", 1, "only every `N`th of the queries that are left")
	flags.StringVar(&s.holdfast, "holdfast", "", "the `PROGRAM` to run (default: build ./cmd/holdfast)")
	flags.StringVar(&s.args, "args", "", "further `ARGUMENTS` for holdfast verify, such as \"--attack=false\"")
	flags.StringVar(&s.csv, "csv", "", "write a row for each run to `FILE`")
	flags.BoolVar(&s.replay, "replay", false, "replay counterexamples in onnxruntime")
	flags.StringVar(&s.python, "python", "python3", "the `PROGRAM` that has onnxruntime")
	flags.BoolVar(&s.check, "check", false, "prove each unsat in a second, untimed run, and check the proof")
	flags.StringVar(&s.baseline, "baseline", "", "compare with the times recorded in `FILE`")
	flags.StringVar(&s.peer, "peer", "", "run `COMMAND` too; it may use {network}, {property}, {result} and {timeout}")
	flags.BoolVarP(&s.verbose, "verbose", "v", false, "print a line for each run")
	if err := flags.Parse(args); err != nil {
		return s, nil, err
	}
	if flags.NArg() == 0 || s.every < 1 {
		return s, nil, errors.New("name a folder, and give --every a positive number; see --help")
	}
	return s, flags.Args(), nil
}

// A bench is one invocation.
type bench struct {
	settings
	out     io.Writer
	scratch string
	table   *table
	// recorded holds the runs of --baseline by tool.
	recorded map[string]timings
	faults   int
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	s, folders, err := parse(args)
	if err != nil {
		return err
	}
	b := &bench{settings: s, out: out}
	if b.recorded, err = readBaseline(s.baseline); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "holdfast-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if err := b.build(ctx); err != nil {
		return err
	}
	if b.table, err = createTable(s.csv); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, b.table.close()) }()
	for _, folder := range folders {
		if err := b.runFolder(ctx, folder); err != nil {
			return err
		}
	}
	if b.faults > 0 {
		return errFaults
	}
	return nil
}

func (b *bench) build(ctx context.Context) error {
	if b.holdfast != "" {
		return nil
	}
	b.holdfast = filepath.Join(b.scratch, "holdfast.exe")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", b.holdfast, "holdfast/cmd/holdfast").CombinedOutput(); err != nil {
		return fmt.Errorf("building holdfast: %w\n%s", err, output)
	}
	return nil
}

func (b *bench) runFolder(ctx context.Context, folder string) error {
	instances, err := readFolder(folder)
	if err == nil {
		instances, err = b.apply(instances)
	}
	if err != nil {
		return err
	}
	var ours []outcome
	peer := timings{}
	for i, in := range instances {
		if b.limit > 0 {
			in.timeout = min(in.timeout, b.limit)
		}
		o := b.runHoldfast(ctx, in, filepath.Join(b.scratch, fmt.Sprintf("result%d", i)))
		if ctx.Err() != nil {
			break
		}
		b.record(o)
		ours = append(ours, o)
		if b.check && o.verdict == unsat {
			b.checkProof(ctx, in)
		}
		if b.peer != "" {
			other := b.runPeer(ctx, in)
			b.record(other)
			peer[in.key()] = timing{other.verdict, other.wall, 0}
		}
	}
	b.summarise(benchmarkName(folder), ours, peer)
	if ctx.Err() == nil && b.replay {
		return b.replayAll(ctx, ours)
	}
	return ctx.Err()
}

// record reports a run, and counts it as a fault if it is a bad one of ours.
func (b *bench) record(o outcome) {
	b.table.add(o)
	if b.verbose {
		fmt.Fprintf(b.out, "%-8s %-7s %8.3f s %5.0f MB %9d  %s\n", o.tool, o.verdict, o.wall, o.megabytes, o.subproblems, o.name())
	}
	switch {
	case o.tool != us && (o.wrong() || o.failed()):
		fmt.Fprintf(b.out, "the peer says %s, and %s is expected: %s %s\n", o.verdict, o.expected, o.name(), o.message)
	case o.wrong():
		b.fault("WRONG", o.instance, fmt.Sprintf("%s, but %s is expected", o.verdict, o.expected))
	case o.failed():
		b.fault("FAILED", o.instance, o.message)
	}
}

func (b *bench) fault(kind string, in instance, detail string) {
	b.faults++
	fmt.Fprintf(b.out, "!!! %s !!! %s %s: %s\n", kind, in.path(in.network), in.path(in.property), strings.TrimSpace(detail))
}
