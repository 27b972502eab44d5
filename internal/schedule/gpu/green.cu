// Multiplies each mode by both scales and by its weight. The caller defines DIVISOR, the weights' precision.

struct Weighing {
	Lines dst, src;
	const DIVISOR *weights;
	const Index *starts, *folds; // among the weights: of each line, and from there of each element
	Index length, alongFirst;    // threads follow the axis that is adjacent in memory
	double scale[2];
};

extern "C" __global__ void weigh(const Weighing w) {
	const Index fast = w.alongFirst ? w.length : w.src.count;
	for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < w.src.count * w.length; i += gridDim.x * blockDim.x) {
		const Index line = w.alongFirst ? i / fast : i % fast, k = w.alongFirst ? i % fast : i / fast;
		const Complex z = Line(w.src, line)[k];
		const double weight = w.weights[w.starts[line] + w.folds[k]] * w.scale[0] * w.scale[1];
		Line(w.dst, line).store(k, {Real(z.re * weight), Real(z.im * weight)});
	}
}
