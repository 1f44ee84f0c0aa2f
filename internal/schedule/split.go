package schedule

// A Cut is S(N, λ): how a job is divided. The job finds the targets, since only it
// knows its network.
type Cut struct {
	// Parts is N.
	Parts int
	// On is λ: "input" or "relu". Empty leaves the choice to the job.
	On string
	// Score ranks the targets. Empty leaves the choice to the job.
	Score string
}

// A splitter decides when a task is split, and into how many parts.
type splitter struct {
	mode     Mode
	cut      Cut
	maxParts int
}

// first returns the cut of a new query, or zero if it runs whole.
func (s splitter) first() Cut {
	switch s.mode {
	case Spar:
		return s.upTo(s.cut.Parts)
	case Spo:
		return s.upTo(s.maxParts)
	default:
		return Cut{}
	}
}

// further returns the cut of a task that lost its work at H_TO, or zero if it is
// to be tried again whole. The cap costs no completeness: a part that may not be
// split is solved as it is.
func (s splitter) further(q *ledger) Cut {
	if s.mode != Spo {
		return Cut{}
	}
	return s.upTo(s.maxParts - q.parts + 1)
}

func (s splitter) upTo(room int) Cut {
	cut := s.cut
	if cut.Parts = min(cut.Parts, room); cut.Parts < 2 {
		return Cut{}
	}
	return cut
}

// plan makes splitting the task's next step. Its parts count at once, so that
// siblings that are split side by side stay under the cap together.
func plan(t *task, cut Cut) {
	t.cut = cut
	t.query.parts += max(cut.Parts-1, 0)
}

// unplan takes back a plan, and returns the query's count of parts to the truth.
func unplan(t *task) {
	t.query.parts -= max(t.cut.Parts-1, 0)
	t.cut = Cut{}
}

// divide returns the tasks that replace t now that its job is split into jobs.
func divide(t *task, jobs []Job) []*task {
	unplan(t)
	if len(jobs) == 0 {
		return []*task{t}
	}
	q := t.query
	q.parts += len(jobs) - 1
	q.open += len(jobs) - 1
	tasks := make([]*task, len(jobs))
	for i, job := range jobs {
		tasks[i] = &task{query: q, job: job, level: t.level}
	}
	return tasks
}
