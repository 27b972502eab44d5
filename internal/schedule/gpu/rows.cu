// Takes rows of several spectra back along x, through a caller's function and forward again, so that their
// points never leave the chip. A block takes ROWS rows of every field at a time, and each has a line of its own,
// or with two PARTS one for its real part and one for its imaginary part.
// The caller defines those, the transform Along, and the BLOCKS that must fit a multiprocessor.

using Point = Along::Point;
using Mode = Along::Mode;

// Returns a line's points, which lie where its transforms work.
INLINE Point *pointsOf(int line) { return (Point *)((Complex *)sharedMemory + line * Along::Code::pitch); }

// The lines of a field come together, so that whole warps have nothing to do in a direction with fewer fields.
INLINE int lineOf(int field, int row) { return (field * ROWS + row) * PARTS; }

template <class Value> INLINE void loadPoint(Value &value, int line, int x) {
	if constexpr (PARTS == 2) value = Value(pointsOf(line)[x], pointsOf(line + 1)[x]);
	else value = ((const Value *)pointsOf(line))[x];
}

template <class Value> INLINE void storePoint(Value value, int line, int x) {
	if constexpr (PARTS == 2) ((Real *)pointsOf(line))[x] = value.re, ((Real *)pointsOf(line + 1))[x] = value.im;
	else ((Value *)pointsOf(line))[x] = value;
}

// Leaves a line's points in shared memory. They wait in registers until no thread needs that for the transform.
template <class T> INLINE void toPoints(const typename T::Worker &w, const Mode *modes) {
	Point values[T::pointSlots];
	int places[T::pointSlots];
	EACH(slot, T::pointSlots) places[slot] = -1;
	T::backward(w, [&](int, int k) { return modes[k * PARTS]; }, [&](int slot, int j, Point x) { values[slot] = x, places[slot] = j; });
	w.sync();
	if constexpr (T::paired) {
		EACH(q, T::pointSlots / 2) if (places[2 * q] != -1) w.shared[unsigned(places[2 * q]) / 2] = {values[2 * q], values[2 * q + 1]};
	} else {
		EACH(slot, T::pointSlots) if (places[slot] != -1) ((Point *)w.shared)[places[slot]] = values[slot];
	}
}

template <class T> INLINE void toModes(const typename T::Worker &w, Mode *modes, bool wanted) {
	const auto store = [&](int, int k, Mode z) { if (wanted) modes[k * PARTS] = z; };
	if constexpr (T::paired) {
		Complex pair = {};
		T::forward(w, [&](int slot, int j) { return slot % 2 == 1 ? pair.im : (pair = w.shared[unsigned(j) / 2]).re; }, store);
	} else {
		T::forward(w, [&](int, int j) { return ((const Point *)w.shared)[j]; }, store);
	}
}

extern "C" __global__ void __launch_bounds__(Along::Code::lines * Along::Code::threads, BLOCKS) throughRows(const Function::Arguments a) {
	constexpr int inputs = Function::inputs, outputs = Function::outputs, threads = Along::Code::threads;
	constexpr bool warpsApart = 32 % threads == 0 && ROWS * PARTS * threads % 32 == 0; // or else all share the barriers
	const Along::Worker w;
	const int field = w.line / (ROWS * PARTS);
	const unsigned ny = a.size[1], rows = ny * a.size[2];
	Function f;
	for (unsigned first = blockIdx.x * ROWS; first < rows; first += gridDim.x * ROWS) {
		const int count = rows - first < ROWS ? rows - first : ROWS, own = w.line / PARTS % ROWS;
		const auto modesIn = [&](int array) {
			const unsigned row = first + (own < count ? own : 0);
			return &a.arrays[array].at<Mode>(w.line % PARTS, row % ny, row / ny);
		};

		if (!warpsApart || field < inputs) toPoints<Along>(w, modesIn(field < inputs ? field : 0));
		__syncthreads();
		for (int n = threadIdx.x; n < count * Along::points; n += Along::Code::lines * threads) {
			const int row = unsigned(n) / Along::points, x = unsigned(n) % Along::points;
			Function::In in;
			Function::Out out;
			EACH(q, inputs) loadPoint(in[q], lineOf(q, row), x);
			f.apply(a, in, out, x, (first + row) % ny, (first + row) / ny);
			EACH(q, outputs) storePoint(out[q], lineOf(q, row), x);
		}
		__syncthreads();
		if (!warpsApart || field < outputs) toModes<Along>(w, modesIn(inputs + (field < outputs ? field : 0)), field < outputs && own < count);
		if (!Function::gathers) break; // each block has only these rows, and without a loop needs fewer registers
	}
	f.finish(a);
}
