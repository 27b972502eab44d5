// Transforms the lines along one axis in one trip through memory. For a solve, it also divides and transforms them back.
// The caller defines the transform Along, the PARTS of each line, the BLOCKS that must fit a multiprocessor,
// and either a STEP or the precision DIVISOR.

struct Arguments {
	Lines dst, src;
	Divisor<DIVISOR> divisor; // of which a STEP takes only the first scale
	Index width, outers;      // blocks take lines as if there were width along the inner axis
};

using T = Along;

INLINE T::Worker worker() { return KEEP ? workerWithTable<T>(TABLE) : T::Worker(); }

INLINE void runTile(const Arguments &a, Index tile) {
	const T::Worker w = worker();
	const Index asked = tile * T::Code::lines + w.line, lastOuter = a.outers - 1;
	Index outer = asked / a.width;
	unsigned inner = asked - outer * a.width;
	const bool wanted = inner < a.src.inner * PARTS && outer <= lastOuter;
	if (!wanted) inner = a.src.inner * PARTS - 1, outer = outer < lastOuter ? outer : lastOuter;
#ifdef STEP
	STEP::run(w, a.dst, outer, a.src, outer, inner, wanted, Real(a.divisor.scale[0]));
#else
	T::Mode modes[T::modeSlots] = {};
	auto divisor = a.divisor;
	if (KEEP == 1) divisor.modes = (const Divisor<DIVISOR>::Terms *)(sharedMemory + MODES);
	const auto terms = divisor.lines[outer * a.src.inner + inner / PARTS];
	Elements<T, T::Point, PARTS, IN>(a.src, inner, outer).read([&](auto load) {
		T::forward(w, load, [&](int slot, int k, T::Mode z) { modes[slot] = divisor.divide(z, terms, k); });
	});
	__syncwarp(); // so that the compiler loads the last twiddles again, and does not keep them
	const T::Worker back = worker();
	Elements<T, T::Point, PARTS, OUT>(a.dst, inner, outer).write<T::points, T::pointSlots, T::pointsScattered>(back, wanted, [&](auto store) {
		T::backward(back, [&](int slot, int) { return modes[slot]; }, store);
	});
#endif
}

extern "C" __global__ void __launch_bounds__(T::Code::lines * T::Code::threads, BLOCKS) alongAxis(const Arguments a) {
	if (KEEP) {
		keep(T::Code::table(), T::Code::tableLength, TABLE);
#ifndef STEP
		if (KEEP == 1) keep(a.divisor.modes, T::modes, MODES);
#endif
		__syncthreads();
	}
	if (REPEAT == 1) runTile(a, blockIdx.x);
	else for (Index tile = blockIdx.x; tile * T::Code::lines < a.width * a.outers; tile += gridDim.x) runTile(a, tile);
}
