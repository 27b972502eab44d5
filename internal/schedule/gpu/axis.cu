// Transforms the lines along one axis in one trip through memory. For a solve, it also divides and transforms them back.
// The caller defines the transform Along, the PARTS of each line, the BLOCKS that must fit a multiprocessor,
// and either a STEP or the precision DIVISOR.

struct Arguments {
	Lines dst, src;
	Divisor<DIVISOR> divisor; // of which a STEP takes only the first scale
};

extern "C" __global__ void __launch_bounds__(Along::Code::lines * Along::Code::threads, BLOCKS) alongAxis(const Arguments a) {
	using T = Along;
	const T::Worker w;
	const Index asked = (Index)blockIdx.x * T::Code::lines + w.line;
	const bool wanted = asked < a.src.count * PARTS;
	const Index line = wanted ? asked : a.src.count * PARTS - 1, outer = line / (a.src.inner * PARTS);
	const unsigned inner = line - outer * a.src.inner * PARTS;
#ifdef STEP
	STEP::run(w, a.dst, outer, a.src, outer, inner, wanted, Real(a.divisor.scale[0]));
#else
	T::Mode modes[T::modeSlots];
	const auto terms = a.divisor.lines[line / PARTS];
	Elements<T, T::Point, PARTS, IN>(a.src, inner, outer).read([&](auto load) {
		T::forward(w, load, [&](int slot, int k, T::Mode z) { modes[slot] = a.divisor.divide(z, terms, k); });
	});
	Elements<T, T::Point, PARTS, OUT>(a.dst, inner, outer).write<T::points, T::pointSlots, T::pointsScattered>(w, wanted, [&](auto store) {
		T::backward(w, [&](int slot, int) { return modes[slot]; }, store);
	});
#endif
}
