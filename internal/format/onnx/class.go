package onnx

import (
	"slices"

	"holdfast/internal/graph"
)

// toLast moves an axis to the end.
func (c *call) toLast(x graph.Tensor, axis int) graph.Tensor {
	return c.Transpose(x, append(slices.Delete(sequence(len(x.Shape)), axis, axis+1), axis)...)
}

func softmax(op graph.Op) func(*call) graph.Tensor {
	return func(c *call) graph.Tensor {
		x := c.arg(0)
		if c.file.opset < 13 { // all axes from the given one on are normalised together
			return c.Reshape(c.Softmax(op, c.flatten()), x.Shape...)
		}
		last, axis := len(x.Shape)-1, c.axis(c.int("axis", -1), len(x.Shape))
		return c.Transpose(c.Softmax(op, c.toLast(x, axis)), slices.Insert(sequence(last), axis, last)...)
	}
}

func (c *call) argMax() graph.Tensor {
	x := c.arg(0)
	axis := c.axis(c.int("axis", 0), len(x.Shape))
	y := c.ArgMax(c.toLast(x, axis), c.flag("select_last_index"))
	if c.int("keepdims", 1) != 0 {
		return c.Reshape(y, with(x.Shape, axis, 1)...)
	}
	return y
}

// arrayFeatureExtractor gathers along the last axis. It makes a vector a matrix of one row.
func (c *call) arrayFeatureExtractor() graph.Tensor {
	y := c.lookUp(-1, c.Reshape(c.arg(1), c.arg(1).Size()))
	if len(y.Shape) == 1 {
		return c.Reshape(y, 1, y.Size())
	}
	return y
}
