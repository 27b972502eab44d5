// Loads and stores for a pass of arithmetic. The caller defines REAL, POINTS, ALONG_X, the counts in
// Arguments, and a block's LINES and SEGMENTS and their PITCH in shared memory. It appends the kernel.

typedef REAL Real;
typedef long long Index;

#define INLINE __device__ __forceinline__
#define EACH(q, count) _Pragma("unroll") for (int q = 0; q < (count); q++)

// An array as lines. Distances are in bytes.
struct Array {
	char *data;
	Index step, innerStride, outerStride, length;
};

// A compact scheme's system for one line, eliminated. See operator.go and solve.cu.
struct Operator {
	const struct Segment *segments;
	const struct EndRow *endRows;
	const Real *corners;
	double stencil[7], inversePivot, factor[2], gain[2];
	short length, from, to, steadyFrom, steadyTo, reach[2], unused;
};

struct Arguments {
	Index lines, inner, pitch;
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
	unsigned inner, outer;
	int line, first; // the line among the block's, and the first point
	bool exists;     // or else the thread repeats the last line, and stores nothing

	INLINE Place(const Arguments &a) {
		const unsigned thread = threadIdx.x + LINES * threadIdx.y;
		line = ALONG_X ? thread / SEGMENTS : threadIdx.x;
		first = ALONG_X ? thread % SEGMENTS : POINTS * (blockIdx.y * SEGMENTS + threadIdx.y);
		Index index = Index(blockIdx.x) * LINES + line;
		exists = index < a.lines;
		if (!exists) index = a.lines - 1;
		outer = index / a.inner, inner = unsigned(index) - outer * unsigned(a.inner);
	}

	// The distance between the thread's points.
	INLINE static int gap() { return ALONG_X ? SEGMENTS : 1; }

	INLINE static Index step(const Array &a) { return ALONG_X ? Index(sizeof(Real)) : a.step; }

	// Calls use(q, address) for those of the thread's points that the array has.
	template <class Use> INLINE void visit(const Array &a, Use use) const {
		char *at = a.data + inner * a.innerStride + outer * a.outerStride + unsigned(first) * step(a);
		const int left = int(a.length) - first;
		if (!ALONG_X && left >= POINTS) {
			EACH(q, POINTS) use(q, (Real *)at), at += step(a);
		} else {
			EACH(q, POINTS) if (q * gap() < left) use(q, (Real *)(at + q * gap() * step(a)));
		}
	}

	INLINE Values load(const Array &a) const {
		Values x = {};
		visit(a, [&](int q, const Real *at) { x.at[q] = *at; });
		return x;
	}

	INLINE void store(const Array &a, const Values &x) const {
		if (exists) visit(a, [&](int q, Real *at) { *at = x.at[q]; });
	}
};
