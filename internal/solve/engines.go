package solve

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/search"
)

// An engine does one round of work on a region.
type engine interface{ turn(r *region) }

var engines = map[string]engine{
	"auto": automatic{},
	CETAR:  automatic{},

	"box":      incomplete{effort: search.Effort{Intervals: true}},
	"zonotope": incomplete{effort: search.Effort{Parallel: true}},
	"deeppoly": incomplete{},
	"alpha":    incomplete{effort: search.Effort{Steps: 12}, steps: 40},

	"reluplex":  preset{Method: search.Method{Order: search.DepthFirst, Split: search.Violated, Bound: search.Loose}},
	"planet":    preset{Method: search.Method{Order: search.DepthFirst, Split: search.BaBSR, Bound: search.Triangle}},
	"bab-input": preset{Method: search.Method{Order: search.LowestBound, Split: search.Width, Bound: search.Triangle}},
	"babsb":     preset{Method: search.Method{Order: search.LowestBound, Split: search.BaBSB, Bound: search.Triangle}},
	"milp":      preset{Method: search.Method{Order: search.DepthFirst, Split: search.BaBSR, Bound: search.Cuts}, effort: search.Effort{Steps: 20}},
}

// The names of the three choices of a branch and bound.
var (
	orders = map[string]search.Order{"depth": search.DepthFirst, "lowest": search.LowestBound, "nearest": search.Nearest}
	rules  = map[string]search.Rule{
		"fsb": search.FSB, "babsr": search.BaBSR, "polarity": search.Polarity, "reluplex": search.Violated,
		"gradient": search.Gradient, "width": search.Width, "babsb": search.BaBSB,
	}
	bounders = map[string]search.Bounder{"dual": search.DualPass, "triangle": search.Triangle, "loose": search.Loose, "cuts": search.Cuts}
)

// Engines returns the names of the engines.
func Engines() []string { return slices.Sorted(maps.Keys(engines)) }

// Complete reports whether the engine of that name decides every query, given time.
func Complete(name string) bool {
	_, rough := engines[name].(incomplete)
	return !rough
}

// CheckEngine returns an error if there is no engine of that name.
func CheckEngine(name string) error {
	_, err := findEngine(name)
	return err
}

// findEngine takes a name, or the three choices as ORDER,SPLIT,BOUND.
func findEngine(name string) (engine, error) {
	if name == "" {
		return automatic{}, nil
	}
	parts := strings.Split(name, ",")
	if len(parts) != 3 {
		return choose("engine", name, engines)
	}
	var (
		p   preset
		err error
	)
	if p.Order, err = choose("order", parts[0], orders); err != nil {
		return nil, err
	}
	if p.Split, err = choose("split rule", parts[1], rules); err != nil {
		return nil, err
	}
	p.Bound, err = choose("bound", parts[2], bounders)
	return p, err
}

func choose[T any](what, name string, choices map[string]T) (T, error) {
	choice, ok := choices[name]
	if !ok {
		return choice, fmt.Errorf("unknown %s %q; use one of %s", what, name, strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
	}
	return choice, nil
}

// A preset is one branch and bound, from one reduction, with the attack between rounds.
type preset struct {
	search.Method
	effort search.Effort
}

func (p preset) turn(r *region) {
	if r.scene == nil {
		if !r.reduceFirst(!p.Split.OnInputs()) || !r.revisit() {
			return
		}
		more := true
		switch r.assess(); {
		case r.plan.memo != nil && !p.Split.OnInputs():
			more = r.replay()
		case p.effort != search.Effort{}:
			more = r.reduce(p.effort, 0)
		}
		if !more {
			return
		}
		r.plan.budget = firstBudget
		r.begin(p.Method)
	}
	if r.attack(r.plan.budget / attackShare) {
		r.advance(r.searches[0], r.plan.budget)
		r.lengthen()
	}
}
