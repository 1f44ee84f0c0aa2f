package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast"
)

// statusInterrupted is what shells report for a program that Ctrl-C ended.
const statusInterrupted = 130

// manyFlags are the flags of every command over many queries.
type manyFlags struct {
	solveFlags
	out, shard      string
	proofs          bool
	scheduler       holdfast.Scheduler
	parts, maxParts count
	slice           seconds
	outside         holdfast.Outside
}

func (f *manyFlags) add(cmd *cobra.Command, timeoutScope string) {
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "record the results in `DIR`, or resume the run that it holds")
	f.solveFlags.add(cmd, timeoutScope)
	flags.BoolVar(&f.proofs, "proofs", false, "write each query's proof to the run folder")
	flags.StringVar(&f.shard, "shard", "", "take share `I/N` of the queries, with I from 0: those whose index is I modulo N")
	f.addScheduler(cmd)
}

func (f *manyFlags) addScheduler(cmd *cobra.Command) {
	flags, s := cmd.Flags(), &f.scheduler
	addChoice(cmd, &s.Mode, "mode", "how queries share the cores (default sch)", "seq", "par", "sch", "spar", "spo")
	flags.Var(&f.slice, "slice", "first time slice, after which a task makes way for easier ones (default 25ms)")
	flags.Var(&f.parts, "parts", "spar, spo: sub-queries to split a query into (default one for each core)")
	flags.Var(&f.maxParts, "max-parts", "spo: most sub-queries of one query (default 4 times --parts)")
	addChoice(cmd, &s.SplitOn, "split", "spar, spo: what to split (default by the query's shape)", "input", "relu")
	addChoice(cmd, &s.Score, "score", "spar, spo: how to rank what could be split", "width", "gradient", "babsr", "fsb", "polarity")
	flags.Float64Var(&s.Alpha, "alpha", 0.5, "weight of processor use in a worker's load")
	flags.Float64Var(&s.Beta, "beta", 0.5, "weight of its queue in a worker's load")
	flags.Float64Var(&s.MaxLoad, "max-load", 0, "load above which a worker gets no work (default 0.9 of alpha + beta)")
	flags.StringVar(&f.outside.Path, "verifier", "", "decide with the outside verifier whose run_instance.sh is at `PATH`")
	flags.StringVar(&f.outside.Category, "category", "", "the benchmark `NAME` to tell that verifier")
	flags.BoolVar(&f.outside.Prepare, "prepare", false, "run that verifier's prepare_instance.sh too; some kill all your Python processes")
}

func (f *manyFlags) runOptions() (o holdfast.RunOptions, err error) {
	o = holdfast.RunOptions{Options: f.options(), Scheduler: f.scheduler, Outside: f.outside, Folder: f.out, Proofs: f.proofs}
	o.Scheduler.Parts, o.Scheduler.MaxParts, o.Scheduler.Slice = int(f.parts), int(f.maxParts), time.Duration(f.slice)
	if f.shard != "" {
		if o.Shard, err = holdfast.ParseShard(f.shard); err != nil {
			return o, fmt.Errorf("--shard %q: %w", f.shard, err)
		}
	}
	return o, nil
}

// A wording is how one command puts answers to a person.
type wording struct {
	answer  func(*holdfast.Answer) string
	summary func(holdfast.Summary) string
}

// run calls work with the flags' options, and prints its answers as they come.
func (f *manyFlags) run(cmd *cobra.Command, words wording, work func(holdfast.RunOptions) (holdfast.Summary, error)) error {
	o, err := f.runOptions()
	if err != nil {
		return usageError(cmd, err)
	}
	shareCores(&o)
	var hangUp func()
	if o.Cluster, hangUp, err = f.remote.dial(cmd); err != nil {
		return err
	}
	defer hangUp()

	out, line := cmd.OutOrStdout(), newLiveLine()
	o.Note = func(note string) {
		line.clear()
		cmd.PrintErrln("holdfast:", oneLine(note))
	}
	bar := ""
	if line != nil {
		o.Watch = func(s holdfast.Summary) {
			bar = progressBar(s)
			line.show(bar)
		}
	}
	o.Report = func(a *holdfast.Answer) error {
		if line.clear(); bar != "" {
			defer line.show(bar)
		}
		if f.json {
			return printJSON(out, a)
		}
		_, err := fmt.Fprintf(out, "%5d  %-13s %9s  %s\n", a.Index, a.Verdict, duration(a.Elapsed), oneLine(words.answer(a)))
		return err
	}
	summary, err := work(o)
	line.clear()
	if f.json { // standard output holds the answers and nothing else
		if out = io.Discard; line != nil {
			out = cmd.ErrOrStderr()
		}
	}
	return f.finish(cmd, out, words, summary, err)
}

func (f *manyFlags) finish(cmd *cobra.Command, out io.Writer, words wording, s holdfast.Summary, err error) error {
	if err != nil && cmd.Context().Err() != nil {
		remedy := "with --out DIR, a run can be resumed"
		if f.out != "" {
			remedy = "the same command resumes it"
		}
		return exitError{statusInterrupted, fmt.Errorf("interrupted after %d of %d queries; %s", s.Settled, s.Total, remedy)}
	}
	if err != nil {
		return err
	}
	text := fmt.Sprintf("\n%s%s in %s", words.summary(s), plural(s.Total-s.Resumed, "answer"), duration(s.Elapsed))
	if s.Resumed > 0 {
		text += fmt.Sprintf(", and %d from an earlier run", s.Resumed)
	}
	if s.Timeout > 0 && f.out != "" {
		text += "\nThe same command with a longer --timeout tries the time-outs again."
	}
	_, err = fmt.Fprintln(out, text)
	return err
}

// progressBar draws the counts, and the time left at the pace so far.
func progressBar(s holdfast.Summary) string {
	const width = 16
	filled := width * s.Settled / max(s.Total, 1)
	text := fmt.Sprintf("[%-*s] %d/%d", width, strings.Repeat("=", filled), s.Settled, s.Total)
	if done := s.Settled - s.Resumed; done > 0 {
		left := s.Elapsed / time.Duration(done) * time.Duration(s.Total-s.Settled)
		text += fmt.Sprintf("  about %v left", left.Truncate(time.Second)+time.Second)
	}
	return text + "  " + counts(s)
}

// counts lists the verdicts that have occurred, and always the two main ones.
func counts(s holdfast.Summary) string {
	return fmt.Sprintf("%d unsat, %d sat", s.Unsat, s.Sat) + also(s.Misclassified, holdfast.Misclassified) + undecidedCounts(s)
}

func undecidedCounts(s holdfast.Summary) string {
	return also(s.Timeout, holdfast.Timeout) + also(s.Unknown, holdfast.Unknown) + also(s.Failed, holdfast.Failed)
}

func also(n int, verdict holdfast.Verdict) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(", %d %s", n, verdict)
}

// remarks appends an answer's reason and warning to text.
func remarks(text string, a *holdfast.Answer) string {
	for _, remark := range []string{a.Reason, a.Warning} {
		if remark != "" && text != "" {
			text += ": "
		}
		text += remark
	}
	return text
}
