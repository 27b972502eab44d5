// Loads and stores for a pass of arithmetic. The caller defines REAL, POINTS, ALONG_X and the
// counts in Arguments, and appends the kernel.

typedef REAL Real;
typedef long long Index;

#define INLINE __device__ __forceinline__
#define EACH(q, count) _Pragma("unroll") for (int q = 0; q < (count); q++)

// An array as lines. Distances are in bytes.
struct Array {
	char *data;
	Index step, innerStride, outerStride, length;
};

// A compact scheme's system for one line, eliminated. See solve.cu.
struct Operator {
	const struct Segment *segments;
	const struct EndRow *endRows;
	const Real *gains, *corners;
	double stencil[7];
	int length, from, to, steadyFrom, steadyTo, reach[2], unused;
};

struct Arguments {
	Index lines, inner, pitch, ahead;
	Array arrays[ARRAYS];
	Operator operators[OPERATORS];
	double factors[FACTORS];
};

// A thread's share of one line of an array. It is a segment of neighbouring points, except along x, where it
// is spread over the line for loads and stores: then neighbouring threads have neighbouring points.
struct Values {
	Real at[POINTS];
};

// Where a thread loads and stores.
struct Place {
	Index inner, outer, innerAhead, outerAhead;
	int line, first, gap; // the line among the block's, the first point, and the distance between points
	bool exists;          // or else the thread repeats the last line, and stores nothing

	INLINE Place(const Arguments &a) {
		const int thread = threadIdx.x + blockDim.x * threadIdx.y;
		line = ALONG_X ? thread / blockDim.y : threadIdx.x;
		first = ALONG_X ? thread % blockDim.y : POINTS * (blockIdx.y * blockDim.y + threadIdx.y);
		gap = ALONG_X ? blockDim.y : 1;
		Index index = Index(blockIdx.x) * blockDim.x + line;
		exists = index < a.lines;
		if (!exists) index = a.lines - 1;
		outer = index / a.inner, inner = index - outer * a.inner;
#if PREFETCH
		index += a.ahead;
		if (index >= a.lines) index = a.lines - 1;
		outerAhead = unsigned(index) / unsigned(a.inner), innerAhead = index - outerAhead * a.inner;
#endif
	}

	INLINE Index step(const Array &a) const { return ALONG_X ? Index(sizeof(Real)) : a.step; }

	INLINE char *start(const Array &a) const { return a.data + inner * a.innerStride + outer * a.outerStride + first * step(a); }

	INLINE Values load(const Array &a) const {
		Values x;
		const char *from = start(a);
		EACH(q, POINTS) x.at[q] = first + q * gap < int(a.length) ? *(const Real *)(from + q * gap * step(a)) : 0;
		return x;
	}

	INLINE void store(const Array &a, const Values &x) const {
		char *to = start(a);
		EACH(q, POINTS) if (exists && first + q * gap < int(a.length)) *(Real *)(to + q * gap * step(a)) = x.at[q];
	}

	// Asks for the block's lines to be brought into the second-level cache.
	INLINE void prefetch(const Array &a, bool ahead) const {
#if defined(__CUDA_ARCH__) && PREFETCH
		const char *from = a.data + (ahead ? innerAhead * a.innerStride + outerAhead * a.outerStride : inner * a.innerStride + outer * a.outerStride);
		auto ask = [&](int j) { if (j < int(a.length)) asm volatile("prefetch.global.L2 [%0];" ::"l"(from + j * step(a))); };
		if (PREFETCH & 4) {
			EACH(q, POINTS) ask(first + q * gap);
		} else if (ALONG_X) {
			ask(first * POINTS);
		} else {
			ask(first + line % 8);
			if (line % 8 == 0) ask(first + 8);
		}
#endif
	}
};
