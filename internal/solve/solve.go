package solve

import "context"

// Solve decides p.
func Solve(ctx context.Context, p Problem, o Options) (Result, error) {
	o.Status.follow(nil)
	return Result{Reason: "the engine is not built yet"}, ctx.Err()
}
