// Compact operators, on lines that a block holds in segments: one line for each threadIdx.x, and one
// segment for each threadIdx.y.
//
// Each substitution of a tridiagonal solve is a recurrence along the line. A thread first runs it
// from zero, and shares its last value. From those of the segments before, it then finds the value to
// start from, and runs it again.

extern "C" {
extern __shared__ char sharedMemory[];
}

// A segment's share of the factors, for the forward and the backward substitution. Rows past the end of the line are zeros.
struct alignas(16) Segment {
	struct alignas(16) {
		// With these, a value that is carried through any segment is multiplied by the operator's one gain.
		Real sharedScale, carriedScale;
		Real factor[POINTS], unused;
	} sweeps[2];
	Real inversePivot[POINTS], unused[3];
};

// The right side of a row that the stencil does not give: one before op.from, or from op.to on.
// A last one gives zero, for the rows past the end.
struct alignas(16) EndRow {
	double weight[6]; // since the terms of a one-sided row nearly cancel
	int element[6], unused[2];
};

// The block's shared memory, as one thread sees it. Each function leaves the lines free for the next.
struct Block {
	// Segments share their values in groups, so that past each end there are zeros for one less than a group.
	static constexpr int margin = 4, mostEndRows = 8, group = 3;
	Real *line, *spread;             // the thread's line, and the first of its points as it loads them
	Real *ends, *forward, *backward; // its line's end rows, and what its segment shares; each every LINES
	int segment, first;

	INLINE Block(const Arguments &a, const Place &p) : segment(threadIdx.y), first(POINTS * threadIdx.y) {
		Real *all = (Real *)sharedMemory + margin;
		line = all + PITCH * int(threadIdx.x), spread = all + PITCH * p.line + p.first;
		ends = all + PITCH * LINES + margin + threadIdx.x;
		forward = ends + (mostEndRows + group - 1 + segment) * LINES, backward = forward + SEGMENTS * LINES;
		EACH(i, group - 1) if (segment == 0) forward[(-1 - i) * LINES] = backward[(SEGMENTS + i) * LINES] = 0;
	}

	// Takes spread values to segments, or back.
	template <bool isSpread> INLINE void rearrange(Values &x) const {
		EACH(q, POINTS) (isSpread ? spread[q * Place::gap()] : line[first + q]) = x.at[q];
		__syncthreads();
		EACH(q, POINTS) x.at[q] = isSpread ? line[first + q] : spread[q * Place::gap()];
		__syncthreads();
	}

	// The stencil has so many points to either side.
	template <int reach, bool isSpread> INLINE Values rightSide(const Operator &op, const Values &x) const {
		if (isSpread || segment == 0 || first + POINTS + reach > op.to) {
			EACH(q, POINTS) (isSpread ? spread[q * Place::gap()] : line[first + q]) = x.at[q];
		} else { // no end row reads the middle of this segment
			EACH(q, POINTS) if (q < reach || q >= POINTS - reach) line[first + q] = x.at[q];
		}
		__syncthreads();
		const int past = op.from + op.length - op.to;
#pragma unroll 1
		for (int e = segment; e <= past; e += SEGMENTS) {
			const EndRow row = op.endRows[e];
			double sum = 0;
			EACH(i, 6) sum += row.weight[i] * line[row.element[i]];
			ends[e * LINES] = sum;
		}
		Real window[POINTS + 2 * reach];
		EACH(q, POINTS + 2 * reach) window[q] = isSpread || q < reach || q >= POINTS + reach ? line[first + q - reach] : x.at[q - reach];
		Values y;
		EACH(q, POINTS) {
			y.at[q] = Real(op.stencil[0]) * window[q] + Real(op.stencil[2 * reach]) * window[q + 2 * reach];
			EACH(i, 2 * reach - 1) y.at[q] += Real(op.stencil[i + 1]) * window[q + i + 1];
		}
		__syncthreads();
		if (segment == 0) EACH(q, reach) if (q < op.from) y.at[q] = ends[q * LINES];
		if (first + POINTS > op.to) {
			const int e = first - op.to + op.from;
			EACH(q, POINTS) if (e + q >= op.from) y.at[q] = ends[(e + q < past ? e + q : past) * LINES];
		}
		return y;
	}

	// One substitution: the forward one, or the backward one. A steady segment needs no table.
	template <int back> INLINE void sweep(const Operator &op, bool steady, Values &y) const {
		constexpr int direction = back ? -1 : 1;
		Real factor[POINTS], sharedScale = 1, carriedScale = 1;
		EACH(q, POINTS) factor[q] = op.factor[back];
		if (!steady) {
			const auto &own = op.segments[segment].sweeps[back];
			sharedScale = own.sharedScale, carriedScale = own.carriedScale;
			EACH(q, POINTS) factor[q] = own.factor[q];
		}
		const auto row = [](int turn) { return back ? POINTS - 1 - turn : turn; };
		Real last = y.at[row(0)], *shared = back ? backward : forward;
		EACH(q, POINTS - 1) last = y.at[row(q + 1)] - factor[row(q + 1)] * last;
		*shared = sharedScale * last;
		__syncthreads();

		// Segments further off than the reach leave less than a rounding error.
		const int before = back ? SEGMENTS - 1 - segment : segment;
		int away = unsigned((before < op.reach[back] ? before : op.reach[back]) + group - 1) / group * group;
		last = 0, shared -= direction * away * LINES;
#pragma unroll 1
		for (; away > 0; away -= group, shared += direction * group * LINES)
			EACH(i, group) last = shared[direction * i * LINES] + Real(op.gain[back]) * last;
		last *= carriedScale;
		EACH(q, POINTS) last = y.at[row(q)] -= factor[row(q)] * last;
	}

	template <int reach, bool isSpread> INLINE Values solve(const Operator &op, const Values &x) const {
		Values y = rightSide<reach, isSpread>(op, x);
		const bool steady = segment >= op.steadyFrom && segment < op.steadyTo;
		if (steady) {
			EACH(q, POINTS) y.at[q] *= Real(op.inversePivot);
		} else {
			y = weigh(op, y);
		}
		sweep<0>(op, steady, y);
		sweep<1>(op, steady, y);
		if (op.corners) { // the weights of the two ends, and then what each row loses
			if (first == 0) ends[0] = y.at[0];
			EACH(q, POINTS) if (first + q == op.length - 1) ends[LINES] = y.at[q];
			__syncthreads();
			const Real share = op.corners[0] * ends[0] + op.corners[1] * ends[LINES];
			EACH(q, POINTS) y.at[q] -= op.corners[2 + first + q] * share;
		}
		return y;
	}

	// Divides a segment by its pivots, which is all of solve for a diagonal system.
	INLINE Values weigh(const Operator &op, Values x) const {
		EACH(q, POINTS) x.at[q] *= op.segments[segment].inversePivot[q];
		return x;
	}
};
