package search

import (
	"sync/atomic"

	"holdfast/internal/reduce"
)

// A parent is a scene that boxes are reduced from. Its memory is used again once
// the last of them has been.
type parent struct {
	Scene
	copy    reduce.Copy
	waiting atomic.Int32
}

// keep returns a parent that outlives the worker's next reduction.
func (w *worker) keep(scene *Scene) *parent {
	p := &parent{}
	if spare := &w.boxes.spare; len(*spare) > 0 {
		p = pop(spare)
	}
	p.copy.Take(scene.Net)
	p.Scene = *scene
	p.Net = &p.copy.Net
	return p
}

func (w *worker) release(p *parent) {
	const spares = 64
	if p.waiting.Add(-1) <= 0 && len(w.boxes.spare) < spares {
		w.boxes.spare = append(w.boxes.spare, p)
	}
}

// addBox appends a child over a part of a parent's box.
func (w *worker) addBox(c *Node, from *parent, lo, hi []float64, parts int64) {
	from.waiting.Add(1)
	c.box, w.children = &box{from, lo, hi, from.Net.Bytes() / parts}, append(w.children, c)
}
