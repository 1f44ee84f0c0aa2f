package proof

import "fmt"

// Graft copies a proof's steps into the log, and returns the new ID of each, by the old
// one. If under is not zero, that state takes the place of the proof's roots.
func (l *Log) Graft(f *File, under ID) (ids []ID, err error) {
	ids = make([]ID, len(f.Steps)+1)
	var (
		body Body
		tree Tree
	)
	rename := func(id *ID) {
		if *id >= ID(len(ids)) {
			*id, err = 0, fmt.Errorf("%w: a step refers to one that is not there", ErrDamaged)
		}
		*id = ids[*id]
	}
	dual := func(d Dual) Dual {
		rename(&d.Frame)
		for i := range d.Cuts {
			rename(&d.Cuts[i])
		}
		return d
	}
	for i := 0; i < len(f.Steps) && err == nil; i++ {
		s := &f.Steps[i]
		if err := f.Read(s.ID, &body); err != nil {
			return nil, err
		}
		switch parent, id := ids[s.Parent], &ids[s.ID]; s.Kind {
		case Root:
			if *id = under; under == 0 {
				*id = l.Root(int(s.Region))
			}
		case Split:
			*id = l.Split(parent, s.Value, s.Point, s.Side == Lower)
		case Case:
			*id = l.Case(parent, int(s.Clause), int(s.Choice), int(s.Alternative))
		case Bounds:
			*id = l.Bounds(parent, body.Claims)
		case Shrink:
			*id = l.Shrink(parent, int(s.Clause), body.Lo, body.Hi, dual(body.Dual))
		case Leaf:
			l.Leaf(parent, int(s.Clause), dual(body.Dual))
		case Frame:
			*id = l.Frame(body.Values)
		case Cut:
			*id = l.Cut(parent, s.Value, s.Point, body.Values, body.Slopes)
		case Lemma:
			tree.Reset()
			for _, n := range body.Nodes {
				switch n.Kind {
				case SplitNode:
					tree.Split(n.Value, n.Point)
				case LeafNode:
					tree.Leaf(dual(n.Dual))
				case EmptyNode:
					tree.Empty(dual(n.Dual))
				}
			}
			l.Lemma(parent, s.Value, s.Side, s.Point, &tree)
		}
	}
	return ids, err
}
