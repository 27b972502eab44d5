// Multiplies every line by a sparse matrix, and then divides if there is a divisor.
// The caller defines TERMS, and DIVISOR, the divisor's precision.

struct Combination {
	Lines dst, src;
	const Row<TERMS> *rows;
	Divisor<DIVISOR> divisor;
	Index lines, length, alongFirst; // threads follow the axis that is adjacent in memory
};

extern "C" __global__ void combine(const Combination c) {
	const Index fast = c.alongFirst ? c.length : c.lines;
	for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < c.lines * c.length; i += gridDim.x * blockDim.x) {
		const Index line = c.alongFirst ? i / fast : i % fast, k = c.alongFirst ? i % fast : i / fast;
		Complex z = c.rows[k].of(Line(c.src, line));
		if (c.divisor.lines) z = c.divisor.divide(z, c.divisor.lines[line], k);
		Line(c.dst, line).store(k, z);
	}
}
