// The kernels of package kernel, in OpenCL C 1.2. One work-group does one job. Its threads
// are LANES wide, and each lane has SLICES of them, which share out a panel's columns or
// take one of its rows each. The constants come from the build options, and jobs.go writes
// the jobs.

#define LANE ((int)get_local_id(0))
#define SLICE ((int)get_local_id(1))
// AT is the offset of a lane's element in the i-th of a list of vectors.
#define AT(i) ((size_t)(i) * LANES + LANE)
#define MEET barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define GROUP __attribute__((reqd_work_group_size(LANES, SLICES, 1)))

typedef struct {
	int rows, first, linear, count;
	uint start;
	float bias[ROWS];
} Panel;

typedef struct {
	global const Panel *panels;
	global const int *cols;
	global const float8 *weights;
	int inputs, hidden, top, count;
} Net;

// The vectors of a neuron in a job, in its scratch space and in its result.
enum { LO, HI, PARAM, REACH, STATE };
enum { MOMENT, SQUARE, MEANS };
enum { BEST, SCORE, TUNED };

// take returns the next part of a job. Each starts at a whole vector.
global float *take(global float **at, size_t words) {
	global float *part = *at;
	*at += (words + LANES - 1) / LANES * LANES;
	return part;
}

void zero(global float *vectors, int from, int to) {
	for (int i = from + SLICE; i < to; i += SLICES) vectors[AT(i)] = 0;
}

float unit(float x) { return clamp(x * 1e30f, -1.0f, 1.0f); }

// gather returns row SLICE of the panel, if there is one. A barrier must follow.
float gather(Net n, global const Panel *p, global const float *src, local float *shared) {
	global const int *cols = n.cols + p->start;
	global const float8 *weights = n.weights + p->start;
	float8 sum = 0;
	int k = SLICE, count = p->count;
	for (; k + 3 * SLICES < count; k += 4 * SLICES) { // four loads are under way at once
		float a = src[AT(cols[k])], b = src[AT(cols[k + SLICES])], c = src[AT(cols[k + 2 * SLICES])], d = src[AT(cols[k + 3 * SLICES])];
		sum += weights[k] * a + weights[k + SLICES] * b + weights[k + 2 * SLICES] * c + weights[k + 3 * SLICES] * d;
	}
	for (; k < count; k += SLICES) sum += weights[k] * src[AT(cols[k])];
	float parts[ROWS];
	vstore8(sum, 0, parts);
	for (int r = 0; r < ROWS; r++) shared[AT(r * SLICES + SLICE)] = parts[r];
	MEET;
	float z = 0;
	if (SLICE < ROWS) {
		z = p->bias[SLICE];
		for (int s = 0; s < SLICES; s++) z += shared[AT(SLICE * SLICES + s)];
	}
	return z;
}

float inner(float8 a, float8 b) {
	return a.s0 * b.s0 + a.s1 * b.s1 + a.s2 * b.s2 + a.s3 * b.s3 + a.s4 * b.s4 + a.s5 * b.s5 + a.s6 * b.s6 + a.s7 * b.s7;
}

// scatter adds the panel's rows to dst, row SLICE with the given multiplier.
void scatter(Net n, global const Panel *p, float lambda, global float *dst, local float *shared) {
	if (SLICE < ROWS) shared[AT(SLICE)] = lambda;
	MEET;
	float8 all = (float8)(shared[AT(0)], shared[AT(1)], shared[AT(2)], shared[AT(3)], shared[AT(4)], shared[AT(5)], shared[AT(6)], shared[AT(7)]);
	global const int *cols = n.cols + p->start;
	global const float8 *weights = n.weights + p->start;
	int k = SLICE, count = p->count;
	for (; k + 3 * SLICES < count; k += 4 * SLICES) {
		size_t i = AT(cols[k]), j = AT(cols[k + SLICES]), l = AT(cols[k + 2 * SLICES]), m = AT(cols[k + 3 * SLICES]);
		float a = dst[i], b = dst[j], c = dst[l], d = dst[m];
		dst[i] = a + inner(weights[k], all);
		dst[j] = b + inner(weights[k + SLICES], all);
		dst[l] = c + inner(weights[k + 2 * SLICES], all);
		dst[m] = d + inner(weights[k + 3 * SLICES], all);
	}
	for (; k < count; k += SLICES) dst[AT(cols[k])] += inner(weights[k], all);
	MEET;
}

// total adds up x over a lane's threads.
float total(float x, local float *shared) {
	shared[AT(SLICE)] = x;
	MEET;
	float sum = 0;
	for (int s = 0; s < SLICES; s++) sum += shared[AT(s)];
	MEET;
	return sum;
}

// relax returns a ReLU's multiplier, and adds to the bound.
float relax(float a, float lo, float hi, float param, float bias, float *bound) {
	float lambda = hi <= 0 ? -param : lo >= 0 ? a - param : (a < 0 ? hi / (hi - lo) : param) * a;
	float least = fmin((lo >= 0 && hi > 0 ? a - lambda : -lambda) * lo, (hi > 0 ? a - lambda : -lambda) * hi);
	*bound += (lo < 0 && hi > 0 ? fmin(least, 0) : least) + lambda * bias;
	return lambda;
}

float adam(global float *means, float grad) {
	float moment = MOMENT_DECAY * means[AT(MOMENT)] + grad, square = SQUARE_DECAY * means[AT(SQUARE)] + grad * grad + SQUARE_FLOOR;
	means[AT(MOMENT)] = moment;
	means[AT(SQUARE)] = square;
	return moment * rsqrt(square);
}

// advance returns a ReLU's value on the line that relax chose, and steps its parameter.
float advance(float a, float z, global float *state, global float *means, global float *tuned, bool better, global const float *rates) {
	float lo = state[AT(LO)], hi = state[AT(HI)], param = state[AT(PARAM)];
	if (better) tuned[AT(BEST)] = param;
	if (lo < 0 && hi > 0) {
		float slope = hi / (hi - lo);
		tuned[AT(SCORE)] += fmax(-a, LOWER_LINE_SHARE * a) * -lo * slope;
		state[AT(PARAM)] = clamp(param + rates[0] * adam(means, fmax(a, 0) * z), 0.0f, 1.0f);
		return a < 0 ? slope * (z - lo) : param * z;
	}
	float grad = (param > 0 ? lo : param < 0 ? hi : fmin(fmax(z, lo), hi)) - z;
	float beta = param + rates[1] * state[AT(REACH)] * adam(means, grad);
	state[AT(PARAM)] = beta * (param == 0 ? grad : param) > 0 ? beta : 0;
	return hi > 0 ? z : 0;
}

// reweigh moves a goal's weight toward the rows that are highest, after keeping it if it is the best.
void reweigh(int longest, global const int *rows, global const float *values, global float *weights, global float *means, global float *best,
		bool better, float rate) {
	int count = 0;
	for (; count < longest && rows[AT(count)] >= 0; count++)
		if (better) best[AT(count)] = weights[AT(count)];
	if (count < 2 || rate == 0) return;
	float mean = 0, sum = 0;
	for (int j = 0; j < count; j++) mean += weights[AT(j)] * values[AT(rows[AT(j)])];
	for (int j = 0; j < count; j++)
		sum += weights[AT(j)] = fmax(weights[AT(j)] + rate * adam(means + j * MEANS * LANES, values[AT(rows[AT(j)])] - mean), 0);
	for (int j = 0; j < count; j++) weights[AT(j)] = sum > 0 && sum < FLT_MAX ? weights[AT(j)] / sum : best[AT(j)];
}

typedef struct {
	uint out, scratch;
	int panels, seeded, ranges, longest, passes, trial, neurons;
} Ascent;

kernel GROUP void ascend(global const Panel *all, global const int *cols, global const float8 *weights, int4 sizes,
		global float *in, uint table, global float *out, global float *scratch) {
	local float shared[ROWS * SLICES * LANES];
	Net n = {all, cols, weights, sizes.x, sizes.y, sizes.z, sizes.w};
	in += ((global uint *)in)[table + get_group_id(0)];
	Ascent job = *(global Ascent *)take(&in, LANES);
	global const int *panels = (global int *)take(&in, job.panels), *seeded = (global int *)take(&in, job.seeded);
	global const int *ranges = (global int *)take(&in, 2 * job.ranges);
	// A goal's rows are counted among those of the seeded panels.
	global const int *rows = (global int *)take(&in, job.longest * LANES);
	global float *mix = take(&in, job.longest * LANES);
	float sign = take(&in, LANES)[LANE];
	global const float *passes = take(&in, job.passes * 4 * LANES);
	global float *state = in;
	out += job.out;
	global float *bounds = take(&out, job.passes * LANES), *bestMix = take(&out, job.longest * LANES), *tuned = out;
	scratch += job.scratch;
	global float *vars = take(&scratch, (size_t)(n.inputs + n.hidden) * LANES), *last = take(&scratch, job.seeded * ROWS * LANES), *means = scratch;

	// A trial goes forward through no panel. So every barrier is in a loop, and none in a branch.
	int forward = job.trial ? 0 : job.panels, stepped = job.trial ? 0 : job.neurons;
	zero(means, 0, MEANS * (job.longest + stepped));
	zero(tuned, 0, TUNED * stepped);
	float best = 0;
	for (int pass = 0; pass < job.passes; pass++) {
		global const float *rates = passes + pass * 4 * LANES;
		int tried = job.trial ? as_int(rates[AT(1)]) : -1;
		for (int i = 0; i < job.ranges; i++) zero(vars, ranges[2 * i], ranges[2 * i + 1]);
		for (int i = SLICE; i < job.panels; i += SLICES)
			for (int r = 0; r < all[panels[i]].rows; r++) vars[AT(n.inputs + all[panels[i]].first + r)] = 0;
		MEET;

		float bound = 0;
		for (int i = 0; i < job.seeded; i++) {
			global const Panel *p = all + seeded[i];
			float lambda = 0;
			for (int j = 0; j < job.longest && SLICE < p->rows; j++)
				if (rows[AT(j)] == i * ROWS + SLICE) lambda += sign * mix[AT(j)];
			if (SLICE < p->rows) bound += lambda * p->bias[SLICE];
			scatter(n, p, lambda, vars, shared);
		}
		for (int i = job.panels - 1, place = job.neurons; i >= 0; i--) {
			global const Panel *p = all + panels[i];
			float lambda = 0;
			if (place -= p->rows, SLICE < p->rows) {
				global const float *s = state + (size_t)(place + SLICE) * STATE * LANES;
				bool narrowed = tried == p->first + SLICE;
				lambda = relax(vars[AT(n.inputs + p->first + SLICE)], narrowed ? rates[AT(2)] : s[AT(LO)], narrowed ? rates[AT(3)] : s[AT(HI)],
					narrowed ? 0 : s[AT(PARAM)], p->bias[SLICE], &bound);
			}
			scatter(n, p, lambda, vars, shared);
		}
		for (int i = 0; i < job.ranges; i++)
			for (int k = ranges[2 * i] + SLICE; k < ranges[2 * i + 1]; k += SLICES) {
				bound -= fabs(vars[AT(k)]);
				vars[AT(k)] = -unit(vars[AT(k)]);
			}
		bound = total(bound, shared);
		bool better = pass == 0 || bound > best;
		if (better) best = bound;
		if (SLICE == 0) bounds[AT(pass)] = bound;

		// The last pass needs only the scores and the best parameters, so it gathers no column.
		bool stepping = !job.trial && pass + 1 < job.passes;
		for (int i = 0, place = 0; i < (stepping ? forward : 0); i++) {
			global const Panel *p = all + panels[i];
			float z = gather(n, p, vars, shared);
			if (SLICE < p->rows) {
				size_t v = place + SLICE, h = AT(n.inputs + p->first + SLICE);
				vars[h] = advance(vars[h], z, state + v * STATE * LANES, means + (job.longest + v) * MEANS * LANES, tuned + v * TUNED * LANES, better, rates);
			}
			place += p->rows;
			MEET;
		}
		for (int i = 0, place = 0; i < (stepping ? 0 : forward); place += all[panels[i++]].rows)
			if (SLICE < all[panels[i]].rows) {
				size_t v = place + SLICE;
				advance(vars[AT(n.inputs + all[panels[i]].first + SLICE)], 0, state + v * STATE * LANES, means + (job.longest + v) * MEANS * LANES,
					tuned + v * TUNED * LANES, better, rates);
			}
		for (int i = 0; i < (stepping && job.longest > 1 ? job.seeded : 0); i++) {
			float z = gather(n, all + seeded[i], vars, shared);
			if (SLICE < ROWS) last[AT(i * ROWS + SLICE)] = z;
			MEET;
		}
		if (SLICE == 0) reweigh(job.longest, rows, last, mix, means, bestMix, better, stepping ? rates[2] : 0);
		MEET;
	}
}

typedef struct {
	uint out, scratch;
	int longest, steps;
} Descent;

kernel GROUP void descend(global const Panel *all, global const int *cols, global const float8 *weights, int4 sizes,
		global float *in, uint table, global float *out, global float *scratch) {
	local float shared[ROWS * SLICES * LANES];
	Net n = {all, cols, weights, sizes.x, sizes.y, sizes.z, sizes.w};
	in += ((global uint *)in)[table + get_group_id(0)];
	Descent job = *(global Descent *)take(&in, LANES);
	global const int *rows = (global int *)take(&in, job.longest * LANES);
	global const float *steps = take(&in, job.steps * LANES), *sharpness = take(&in, job.steps * LANES);
	global const float *scales = in + (size_t)n.inputs * LANES;
	out += job.out;
	scratch += job.scratch;
	// The last layer's rows follow the hidden neurons among the values.
	global float *grads = take(&scratch, (size_t)(n.inputs + n.hidden) * LANES);
	global float *args = take(&scratch, (size_t)n.hidden * LANES), *values = scratch;
	global const float *last = values + (size_t)(n.inputs + n.hidden) * LANES;

	for (int i = SLICE; i < n.inputs; i += SLICES) values[AT(i)] = in[AT(i)];
	float best = 0;
	for (int step = 0; step <= job.steps; step++) {
		MEET;
		for (int k = 0; k < n.count; k++) {
			global const Panel *p = all + k;
			float z = gather(n, p, values, shared);
			if (SLICE < p->rows) values[AT(n.inputs + p->first + SLICE)] = p->linear ? z : fmax(z, 0);
			if (SLICE < p->rows && k < n.top) args[AT(p->first + SLICE)] = z;
			MEET;
		}
		float miss = -INFINITY;
		int worst = -1;
		for (int j = 0; j < job.longest && rows[AT(j)] >= 0; j++)
			if (last[AT(rows[AT(j)])] > miss) miss = last[AT(worst = rows[AT(j)])];
		if (step == 0 || miss < best) {
			best = miss;
			for (int i = SLICE; i < n.inputs; i += SLICES) out[AT(i)] = values[AT(i)];
		}
		zero(grads, 0, n.inputs + n.hidden);
		MEET;
		for (int k = step < job.steps ? n.count - 1 : -1; k >= 0; k--) {
			global const Panel *p = all + k;
			int row = p->first + SLICE - n.hidden;
			float lambda = 0;
			if (SLICE < p->rows && k < n.top) {
				lambda = grads[AT(n.inputs + p->first + SLICE)];
				if (!p->linear) lambda *= clamp(0.5f + args[AT(p->first + SLICE)] * (sharpness[AT(step)] * scales[k]), 0.0f, 1.0f);
			} else if (SLICE < p->rows) {
				for (int j = 0; j < job.longest; j++)
					if (rows[AT(j)] == row) lambda += row == worst ? 1 : last[AT(row)] > 0 ? last[AT(row)] / miss : 0;
			}
			scatter(n, p, lambda, grads, shared);
		}
		for (int i = SLICE; i < n.inputs && step < job.steps; i += SLICES)
			values[AT(i)] = clamp(values[AT(i)] - steps[AT(step)] * unit(grads[AT(i)]), -1.0f, 1.0f);
	}
}
