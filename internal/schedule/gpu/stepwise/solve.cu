// Compact operators, on lines that a block holds in segments: one line for each threadIdx.x, and one
// segment for each threadIdx.y.
//
// Each substitution of a tridiagonal solve is a recurrence along the line. A thread first runs it
// from zero, and shares its last value. From those of the segments before, it then finds the value to
// start from, and runs it again.

extern "C" {
extern __shared__ char sharedMemory[];
}

// A segment's rows of the factors. Rows past the end of the line are zeros.
struct alignas(16) Segment {
	struct {
		Real inversePivot, below;
	} forward[POINTS];
	Real above[POINTS];
};

// The right side of a row that the stencil does not give: one before op.from, or from op.to on.
// A last one gives zero, for the rows past the end.
struct alignas(16) EndRow {
	Real weight[6];
	int element[6];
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

	template <bool isSpread> INLINE void put(const Values &x) const {
		EACH(q, POINTS) (isSpread ? spread[q * Place::gap()] : line[first + q]) = x.at[q];
		__syncthreads();
	}

	// Takes spread values to segments, or back.
	template <bool isSpread> INLINE void rearrange(Values &x) const {
		put<isSpread>(x);
		EACH(q, POINTS) x.at[q] = isSpread ? line[first + q] : spread[q * Place::gap()];
		__syncthreads();
	}

	// The stencil has so many points to either side.
	template <int reach, bool isSpread> INLINE Values rightSide(const Operator &op, const Values &x) const {
		put<isSpread>(x);
		const int past = op.from + op.length - op.to;
#pragma unroll 1
		for (int e = segment; e <= past; e += SEGMENTS) {
			const EndRow row = op.endRows[e];
			Real sum = 0;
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

	// Shares a segment's last value, and returns the true one of the segment before, in a direction of 1 or -1.
	// Segments further off than the reach leave less than a rounding error.
	template <int direction> INLINE Real carry(Real last, Real *shared, const Real *gains, int reach) const {
		*shared = last;
		__syncthreads();
		const int before = direction > 0 ? segment : SEGMENTS - 1 - segment;
		int away = unsigned((before < reach ? before : reach) + group - 1) / group * group;
		Real sum = 0;
		shared -= direction * away * LINES, gains += segment - direction * away;
#pragma unroll 1
		for (; away > 0; away -= group, shared += direction * group * LINES, gains += direction * group)
			EACH(i, group) sum = shared[direction * i * LINES] + gains[direction * i] * sum;
		return sum;
	}

	template <int reach, bool isSpread> INLINE Values solve(const Operator &op, const Values &x) const {
		Values y = rightSide<reach, isSpread>(op, x);
		// Away from the ends the factors repeat, and one copy of them stays in cache.
		const Segment &rows = op.segments[segment > op.steadyFrom && segment < op.steadyTo ? op.steadyFrom : segment];
		Real factor[POINTS], last = 0;
		EACH(q, POINTS) {
			factor[q] = rows.forward[q].below, y.at[q] *= rows.forward[q].inversePivot;
			last = y.at[q] - factor[q] * last;
		}
		last = carry<1>(last, forward, op.gains + group - 1, op.reach[0]);
		EACH(q, POINTS) last = y.at[q] -= factor[q] * last;
		EACH(q, POINTS) factor[q] = rows.above[q];
		last = 0;
		EACH(q, POINTS) last = y.at[POINTS - 1 - q] - factor[POINTS - 1 - q] * last;
		last = carry<-1>(last, backward, op.gains + group - 1 + SEGMENTS, op.reach[1]);
		EACH(q, POINTS) last = y.at[POINTS - 1 - q] -= factor[POINTS - 1 - q] * last;
		if (op.corners) { // the weights of the two ends, and then what each row loses
			if (first == 0) ends[0] = y.at[0];
			EACH(q, POINTS) if (first + q == op.length - 1) ends[LINES] = y.at[q];
			__syncthreads();
			const Real share = op.corners[0] * ends[0] + op.corners[1] * ends[LINES];
			EACH(q, POINTS) y.at[q] -= op.corners[2 + first + q] * share;
		}
		return y;
	}

	// Is solve for a system that only multiplies each point of a segment.
	INLINE Values weigh(const Operator &op, Values x) const {
		EACH(q, POINTS) x.at[q] *= op.segments[segment].forward[q].inversePivot;
		return x;
	}
};
