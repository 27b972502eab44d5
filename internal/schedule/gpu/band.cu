// Solves (s·diag(p) + t·q + shift)·y = x on each line, in double precision. The caller defines SOLVE,
// the method, and REACH, the width of q to either side. The methods are those of the host's kernels.
//
// A thread takes one real line at a time, which may be a part of a complex one. It keeps what
// elimination leaves in scratch, where neighbouring threads have neighbouring numbers.

constexpr int reach = REACH;

// An equation, in the order of elimination.
struct Equation {
	Index element;
	double p, q[5], right[3]; // with right, the matrix is q·right
	double factor;            // of the source
	double mean, zeroSum;     // weights, for the first line
};

struct Band {
	Lines dst, src;
	const Equation *equations;
	const double *terms; // for each line s, t, and whether it may be indefinite
	double *scratch;
	Index length, parts, rowSums, takesMean, sumsToZero;
	double shift, scale[2];
};

INLINE double reciprocal(double x) { return x == 0 ? 0 : 1 / x; }

struct System {
	const Band &b;
	const Equation *__restrict__ equations;
	const char *from;
	char *to;
	double *__restrict__ scratch;
	Index threads;
	int n;
	double s, t, mean = 0;
	bool indefinite, sumsToZero;

	INLINE System(const Band &b, Index line, Index part, Index thread, Index threads)
	    : b(b), equations(b.equations), from(Line::start(b.src, line) + part * sizeof(Real)), to(Line::start(b.dst, line) + part * sizeof(Real)),
	      scratch(b.scratch + thread), threads(threads), n(b.length), s(b.terms[3 * line]), t(b.terms[3 * line + 1]),
	      indefinite(b.terms[3 * line + 2] != 0), sumsToZero(line == 0 && b.sumsToZero) {
		double sum = 0;
		for (int i = 0; line == 0 && b.takesMean && i < n; i++) sum += equations[i].mean * source(i);
		mean = sum;
	}

	INLINE double &at(int slot, int i) const { return scratch[(Index(slot) * n + i) * threads]; }

	INLINE double source(int i) const { return *(const Real *)(from + equations[i].element * b.src.step) * b.scale[0] * equations[i].factor - mean; }

	INLINE void store(int i, double y) const { *(Real *)(to + equations[i].element * b.dst.step) = y * b.scale[1]; }

	// Elimination without pivoting. Where a pivot is exactly zero, so is the unknown.
	INLINE void plain() const {
		struct Eliminated {
			double right, beyond[reach], sum;
		} earlier[reach] = {};
#pragma unroll 4
		for (int i = 0; i < n; i++) {
			double right = source(i), band[2 * reach + 1];
			EACH(k, 2 * reach + 1) band[k] = t * equations[i].q[k];
			band[reach] += s * equations[i].p + b.shift;
			EACH(e, reach) {
				right -= band[e] * earlier[e].right;
				EACH(k, reach) if (!b.rowSums || e + 1 + k != reach) band[e + 1 + k] -= band[e] * earlier[e].beyond[k];
				if (b.rowSums) band[reach] -= band[e] * earlier[e].sum;
			}
			double pivot = band[reach];
			EACH(k, reach) if (b.rowSums) pivot -= band[reach + 1 + k];
			const double inverse = reciprocal(pivot);
			Eliminated &latest = earlier[reach - 1];
			earlier[0] = latest;
			at(0, i) = latest.right = right * inverse, latest.sum = band[reach] * inverse;
			EACH(k, reach) at(1 + k, i) = latest.beyond[k] = band[reach + 1 + k] * inverse;
		}
		double solved[reach] = {}, sum = 0;
#pragma unroll 4
		for (int i = n - 1; i >= 0; i--) {
			double y = at(0, i);
			EACH(k, reach) y -= at(reach - k, i) * solved[reach - 1 - k];
			solved[reach - 1] = solved[0], solved[0] = y;
			if (sumsToZero) at(0, i) = y, sum += equations[i].zeroSum * y;
			else store(i, y);
		}
		for (int i = 0; sumsToZero && i < n; i++) store(i, at(0, i) - sum);
	}

	// Finds y together with z = right·y, so that the two factors are never multiplied. Of an eliminated
	// pair of equations, each unknown has a right side and the weights of the next y and z.
	INLINE void product() const {
		double y[3] = {}, z[3] = {};
		for (int i = 0; i < n; i++) {
			const Equation &e = equations[i];
			const double zBefore = t * e.q[0], yBefore = e.right[0], zNext = t * e.q[2], yNext = e.right[2];
			const double first[] = {source(i) - zBefore * z[0], s * e.p + b.shift - zBefore * z[1], t * e.q[1] - zBefore * z[2]};
			const double second[] = {-yBefore * y[0], e.right[1] - yBefore * y[1], -1 - yBefore * y[2]};
			const double inverse = reciprocal(first[2] * second[1] - first[1] * second[2]);
			y[0] = (first[2] * second[0] - second[2] * first[0]) * inverse, y[1] = first[2] * yNext * inverse, y[2] = -second[2] * zNext * inverse;
			z[0] = (second[1] * first[0] - first[1] * second[0]) * inverse, z[1] = -first[1] * yNext * inverse, z[2] = second[1] * zNext * inverse;
			EACH(k, 3) at(k, i) = y[k], at(3 + k, i) = z[k];
		}
		double yNext = 0, zNext = 0;
		for (int i = n - 1; i >= 0; i--) {
			const double found = at(0, i) - at(2, i) * zNext - at(1, i) * yNext;
			zNext = at(3, i) - at(5, i) * zNext - at(4, i) * yNext;
			store(i, yNext = found);
		}
	}

	// The slots of pivoted: the factors' diagonals, and then these.
	static constexpr int exchange = 3 * reach + 1, solution = exchange + 1, residual = exchange + 2;

	INLINE double &entry(int i, int j) const { return at(reach + j - i, i); }

	INLINE int upTo(int i) const { return i < n ? i : n - 1; }

	INLINE static void swap(double &x, double &y) {
		const double was = x;
		x = y, y = was;
	}

	INLINE void factor() const {
		for (int i = 0; i < n; i++) {
			double diagonal = 0;
			EACH(k, 3 * reach + 1) {
				const double value = k <= 2 * reach ? t * equations[i].q[k] : 0;
				if (k == reach || b.rowSums) diagonal += k == reach ? value : -value;
				at(k, i) = value;
			}
			entry(i, i) = diagonal + (s * equations[i].p + b.shift);
		}
		for (int j = 0; j < n; j++) {
			int best = j;
			for (int i = j + 1; i <= upTo(j + reach); i++)
				if (fabs(entry(i, j)) > fabs(entry(best, j))) best = i;
			at(exchange, j) = best;
			for (int column = j; column <= upTo(j + 2 * reach); column++) swap(entry(j, column), entry(best, column));
			if (entry(j, j) == 0) entry(j, j) = 0x1p-53 * b.shift;
			for (int i = j + 1; i <= upTo(j + reach); i++) {
				entry(i, j) /= entry(j, j);
				for (int column = j + 1; column <= upTo(j + 2 * reach); column++) entry(i, column) -= entry(i, j) * entry(j, column);
			}
		}
	}

	INLINE void substitute(int slot) const {
		for (int j = 0; j < n; j++) {
			swap(at(slot, j), at(slot, int(at(exchange, j))));
			for (int i = j + 1; i <= upTo(j + reach); i++) at(slot, i) -= entry(i, j) * at(slot, j);
		}
		for (int i = n - 1; i >= 0; i--) {
			for (int j = i + 1; j <= upTo(i + 2 * reach); j++) at(slot, i) -= entry(i, j) * at(slot, j);
			at(slot, i) /= entry(i, i);
		}
	}

	// Takes the indefinite lines with partial pivoting and, in the form of row sums, a step of iterative refinement.
	INLINE void pivoted() const {
		if (!indefinite) return plain();
		factor();
		for (int i = 0; i < n; i++) at(solution, i) = source(i);
		substitute(solution);
		for (int i = 0; b.rowSums && i < n; i++) {
			const double y = at(solution, i);
			double sum = equations[i].q[reach] * y;
			for (int j = i < reach ? 0 : i - reach; j <= upTo(i + reach); j++) sum += equations[i].q[reach + j - i] * (at(solution, j) - y);
			at(residual, i) = source(i) - (t * sum + (s * equations[i].p + b.shift) * y);
		}
		if (b.rowSums) substitute(residual);
		for (int i = 0; i < n; i++) store(i, at(solution, i) + (b.rowSums ? at(residual, i) : 0));
	}
};

extern "C" __global__ void solveBand(const Band b) {
	const Index thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
	for (Index i = thread; i < b.src.count * b.parts; i += threads) System(b, i / b.parts, i % b.parts, thread, threads).SOLVE();
}
