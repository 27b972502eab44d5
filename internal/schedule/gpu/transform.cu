// Transforms of lines inside a block, for kernels to build on.
//
// A lineCode (linecode.go) generates a Code and names a Transform made of the templates here. Each has
//
//	forward(worker, load, store)   load(slot, j) gives point j; store(slot, k, mode) takes mode k
//	backward(worker, load, store)  load(slot, k) gives mode k; store(slot, j, point) takes point j
//
// Neither scales. All threads of the block must make the same calls, since those hold barriers.
// Every load of a line comes before its first store.
//
// A slot is a constant once the loops are unrolled, below pointSlots or modeSlots, so an array indexed by it
// stays in registers. A thread loads in one direction the elements that it stores in the other, in the same
// slots, but for the points of Cosine1 and Sine1.

extern "C" {
extern __shared__ char sharedMemory[];
}

// A thread's place among those that transform the block's lines. Make a new one for each transform.
template <class Code> struct Worker {
	int line, thread;
	Complex *shared; // the line's
	const Complex *table = Code::table();

	// Neighbouring threads take what is adjacent in global memory.
	INLINE Worker(char *memory = sharedMemory) {
		// Hidden from the compiler, which would otherwise keep addresses and twiddles from one transform for the next, and run out of registers.
		unsigned index = threadIdx.x;
		asm volatile("" : "+r"(index));
		line = Code::alongX ? index / Code::threads : index % Code::lines;
		thread = (Code::alongX ? index : index / Code::lines) % Code::threads;
		shared = (Complex *)memory + line * (Code::alongX ? Code::pitch : 1);
	}

	static constexpr int step = Code::alongX ? 1 : Code::lines; // between a line's places in shared memory
	INLINE Complex &operator[](int position) const { return shared[position * step]; }

	// Waits for the line's other threads.
	INLINE void sync() const {
		if constexpr (Code::alongX && 32 % Code::threads == 0) __syncwarp();
		else __syncthreads();
	}

	// Shares items among the line's threads, and calls f(turn, item) for this one's.
	template <int items, class F> INLINE void share(F f) const {
		EACH(turn, (items + Code::threads - 1) / Code::threads) {
			const int item = thread + turn * Code::threads;
			if ((turn + 1) * Code::threads <= items || item < items) f(turn, item);
		}
	}
};

// One stage of Stockham's algorithm, on a thread's values v. It joins transforms of span points into ones radix times as long.
template <class Code, int s> struct Stage {
	static constexpr int radix = Code::radices[s], span = Code::spans[s], count = Code::length / radix;
	static constexpr int padded = radix + Code::pads[s]; // keeps the results of neighbouring threads in different banks
	static constexpr int twiddles = span - Code::radices[0]; // where they start in the table
	using W = Worker<Code>;

	// Calls f(slot, index) for the thread's sources, which in the last stage are also its results.
	template <class F> INLINE static void each(const W &w, F f) {
		w.template share<count>([&](int turn, int b) { EACH(q, radix) f(turn * radix + q, b + q * count); });
	}

	template <bool transposed> INLINE static void compute(const W &w, Complex *v) {
		w.template share<count>([&](int turn, int b) {
			Complex *own = v + turn * radix;
			if (transposed) Code::butterfly(*(Complex(*)[radix])own);
			const Complex *twiddle = w.table + unsigned(b) % span;
			if (s > 0) EACH(q, radix - 1) own[q + 1] = own[q + 1] * twiddle[twiddles + q * span];
			if (!transposed) Code::butterfly(*(Complex(*)[radix])own);
		});
	}

	// These two call f(slot, place in shared memory) for this stage's results, and for the next one's sources.
	template <class F> INLINE static void results(const W &w, F f) {
		w.template share<count>([&](int turn, unsigned b) {
			Complex *first = &w[b / span * span * padded + b % span];
			EACH(q, radix) f(turn * radix + q, first[q * span * W::step]);
		});
	}

	template <class F> INLINE static void nextSources(const W &w, F f) {
		using Next = Stage<Code, s + 1>;
		w.template share<Next::count>([&](int turn, unsigned b) {
			Complex *first = &w[b + b / Next::span * span * (padded - radix)];
			EACH(q, Next::radix) f(turn * Next::radix + q, first[q * (Next::count / radix * padded) * W::step]);
		});
	}

	// Runs this stage and those after it.
	INLINE static void run(const W &w, Complex *v) {
		compute<false>(w, v);
		if constexpr (s + 1 < Code::stages) {
			w.sync();
			results(w, [&](int slot, Complex &place) { place = v[slot]; });
			w.sync();
			nextSources(w, [&](int slot, Complex &place) { v[slot] = place; });
			Stage<Code, s + 1>::run(w, v);
		}
	}

	// Takes run's steps in reverse order. The Fourier matrix is symmetric, so that is the same transform.
	INLINE static void runTransposed(const W &w, Complex *v) {
		if constexpr (s + 1 < Code::stages) {
			Stage<Code, s + 1>::runTransposed(w, v);
			w.sync();
			nextSources(w, [&](int slot, Complex &place) { place = v[slot]; });
			w.sync();
			results(w, [&](int slot, Complex &place) { v[slot] = place; });
		}
		compute<true>(w, v);
	}
};

#define DIRECTION(name) template <class Load, class Store> INLINE static void name(const Worker<Code> &w, Load load, Store store)

// The Fourier transform of complex points.
template <class Code> struct Fourier {
	using Point = Complex;
	using Mode = Complex;
	using First = Stage<Code, 0>;
	using Last = Stage<Code, Code::stages - 1>;
	static constexpr int pointSlots = Code::held, modeSlots = Code::held;

	DIRECTION(forward) {
		Complex v[Code::held] = {};
		First::each(w, [&](int slot, int j) { v[slot] = load(slot, j); });
		First::run(w, v);
		Last::each(w, [&](int slot, int k) { store(slot, k, v[slot]); });
	}

	DIRECTION(backward) {
		Complex v[Code::held] = {};
		Last::each(w, [&](int slot, int k) { v[slot] = conjugate(load(slot, k)); });
		First::runTransposed(w, v);
		First::each(w, [&](int slot, int j) { store(slot, j, conjugate(v[slot])); });
	}
};

// The Fourier transform of an even number of real points. The odd ones become imaginary parts, and each
// pair of modes k and half-k comes from the same pair of the result. Two lines could share a transform of
// the whole length instead, but then each would have the other's rounding error.
template <class Code> struct EvenFourier {
	using Point = Real;
	using Mode = Complex;
	using F = Fourier<Code>;
	static constexpr int half = Code::length, period = 2 * half, pairs = half / 2 + 1;
	static constexpr int pointSlots = 2 * Code::held, modeSlots = 2 * ((pairs + Code::threads - 1) / Code::threads);

	DIRECTION(forward) {
		Complex v[Code::held] = {};
		F::First::each(w, [&](int slot, int m) { v[slot] = {load(2 * slot, 2 * m), load(2 * slot + 1, 2 * m + 1)}; });
		F::First::run(w, v);
		w.sync();
		F::Last::each(w, [&](int slot, int k) { w[k] = v[slot]; });
		w.sync();
		w.template share<pairs>([&](int turn, int k) {
			const Complex a = w[k], b = conjugate(w[k == 0 ? 0 : half - k]);
			const Complex even = (a + b) * Real(0.5), odd = (a - b) * w.table[Code::splits + k];
			store(2 * turn, k, even + odd * Real(0.5));
			if (2 * k != half) store(2 * turn + 1, half - k, conjugate(even - odd * Real(0.5)));
		});
	}

	template <class Visit> INLINE static void eachMode(const Worker<Code> &w, Visit f) {
		w.template share<pairs>([&](int turn, int k) {
			f(2 * turn, k);
			if (2 * k != half) f(2 * turn + 1, half - k);
		});
	}

	DIRECTION(backward) {
		Complex modes[modeSlots] = {}, v[Code::held] = {};
		eachMode(w, [&](int slot, int k) { modes[slot] = load(slot, k); });
		w.sync();
		w.template share<pairs>([&](int turn, int k) {
			Complex a = conjugate(modes[2 * turn]), b = 2 * k != half ? modes[2 * turn + 1] : modes[2 * turn];
			if (k == 0) a.im = b.im = 0;
			const Complex even = a + b, odd = (a - b) * w.table[Code::splits + k];
			w[k] = even + odd;
			if (k != 0 && 2 * k != half) w[half - k] = conjugate(even - odd);
		});
		w.sync();
		F::Last::each(w, [&](int slot, int k) { v[slot] = w[k]; });
		F::First::runTransposed(w, v);
		F::First::each(w, [&](int slot, int m) { store(2 * slot, 2 * m, v[slot].re), store(2 * slot + 1, 2 * m + 1, -v[slot].im); });
	}
};

// The Fourier transform of an odd number of real points.
template <class Code> struct OddFourier : Fourier<Code> {
	using Point = Real;
	static constexpr int period = Code::length;

	DIRECTION(forward) {
		Fourier<Code>::forward(
			w, [&](int slot, int j) { return Complex{load(slot, j), 0}; },
			[&](int slot, int k, Complex z) { if (2 * k < period) store(slot, k, z); });
	}

	template <class Visit> INLINE static void eachMode(const Worker<Code> &w, Visit f) {
		Fourier<Code>::Last::each(w, [&](int slot, int k) { if (2 * k < period) f(slot, k); });
	}

	DIRECTION(backward) {
		const auto doubled = [&](int slot, int k) {
			const Complex z = 2 * k < period ? load(slot, k) : Complex{};
			return k == 0 ? Complex{z.re, 0} : z + z;
		};
		Fourier<Code>::backward(w, doubled, [&](int slot, int j, Complex z) { store(slot, j, z.re); });
	}
};

// What the cosine and sine transforms have in common. They take real lines, and a complex line as two.
template <int points, int modes> struct RealToReal {
	using Point = Real;
	using Mode = Real;
	static constexpr int pointSlots = points, modeSlots = modes;
};

// DCT-I is the Fourier transform R of the points and their mirror image.
template <class Code, class R> struct Cosine1 : RealToReal<R::pointSlots, R::modeSlots> {
	DIRECTION(forward) {
		R::forward(
			w, [&](int slot, int m) { return load(slot, 2 * m <= R::period ? m : R::period - m); },
			[&](int slot, int k, Complex z) { store(slot, k, z.re); });
	}

	DIRECTION(backward) {
		R::backward(
			w, [&](int slot, int k) { return Complex{load(slot, k), 0}; },
			[&](int slot, int m, Real x) { if (2 * m <= R::period) store(slot, m, x); });
	}
};

// DST-I is that of the points and their negated image, with a zero at each end.
template <class Code, class R> struct Sine1 : RealToReal<R::pointSlots, R::modeSlots> {
	INLINE static bool inside(int m) { return m > 0 && 2 * m < R::period; }

	DIRECTION(forward) {
		const auto extended = [&](int slot, int m) {
			const int j = 2 * m <= R::period ? m : R::period - m;
			const Real x = inside(j) ? load(slot, j - 1) : 0;
			return j == m ? x : -x;
		};
		R::forward(w, extended, [&](int slot, int k, Complex z) { if (inside(k)) store(slot, k - 1, -z.im); });
	}

	DIRECTION(backward) {
		R::backward(
			w, [&](int slot, int k) { return Complex{0, inside(k) ? -load(slot, k - 1) : 0}; },
			[&](int slot, int m, Real x) { if (inside(m)) store(slot, m - 1, x); });
	}
};

// The even ones of n points go up, and then the odd ones down.
INLINE int shuffled(int m, int n) { return 2 * m < n ? 2 * m : 2 * (n - m) - 1; }

// DCT-II is Makhoul's: each mode of the shuffled points, turned by a phase, holds two of the result.
template <class Code, class R> struct Cosine2 : RealToReal<R::pointSlots, 2 * R::modeSlots> {
	static constexpr int n = R::period;

	DIRECTION(forward) {
		const auto turned = [&](int slot, int k, Complex z) {
			z = z * w.table[Code::phases + k];
			store(2 * slot, k, 2 * z.re);
			if (k != 0 && 2 * k != n) store(2 * slot + 1, n - k, -2 * z.im);
		};
		R::forward(w, [&](int slot, int m) { return load(slot, shuffled(m, n)); }, turned);
	}

	DIRECTION(backward) {
		Complex modes[R::modeSlots] = {}; // all are on their way before the first is used
		R::eachMode(w, [&](int slot, int k) { modes[slot] = {load(2 * slot, k), k != 0 && 2 * k != n ? load(2 * slot + 1, n - k) : 0}; });
		const auto turned = [&](int slot, int k) {
			const Complex z = modes[slot];
			return conjugate(Complex{z.re, 2 * k == n ? z.re : z.im} * w.table[Code::phases + k]);
		};
		R::backward(w, turned, [&](int slot, int m, Real x) { store(slot, shuffled(m, n), x); });
	}
};

// DCT-IV of an even number of points takes the even ones up as real parts and the odd ones down as imaginary parts, and the modes likewise.
template <class Code> struct EvenCosine4 : RealToReal<2 * Code::held, 2 * Code::held> {
	static constexpr int n = 2 * Code::length;

	template <class Load> INLINE static Complex join(const Worker<Code> &w, Load load, int slot, int m) {
		return Complex{load(2 * slot, 2 * m), load(2 * slot + 1, n - 1 - 2 * m)} * w.table[Code::phases + m];
	}

	template <class Store> INLINE static void part(const Worker<Code> &w, Store store, int slot, int m, Complex z) {
		z = z * w.table[Code::phases + m];
		store(2 * slot, 2 * m, 2 * z.re), store(2 * slot + 1, n - 1 - 2 * m, -2 * z.im);
	}

	DIRECTION(forward) {
		Fourier<Code>::forward(
			w, [&](int slot, int m) { return join(w, load, slot, m); }, [&](int slot, int k, Complex z) { part(w, store, slot, k, z); });
	}

	DIRECTION(backward) {
		Fourier<Code>::backward(
			w, [&](int slot, int k) { return conjugate(join(w, load, slot, k)); },
			[&](int slot, int m, Complex z) { part(w, store, slot, m, conjugate(z)); });
	}
};

// DCT-IV of an odd number of points has a phase for each shuffled point, and then one for each mode.
template <class Code> struct OddCosine4 : RealToReal<Code::held, Code::held> {
	static constexpr int n = Code::length;

	DIRECTION(forward) {
		Fourier<Code>::forward(
			w, [&](int slot, int m) { return load(slot, shuffled(m, n)) * w.table[Code::phases + m]; },
			[&](int slot, int k, Complex z) { store(slot, k, 2 * (z * w.table[Code::phases + n + k]).re); });
	}

	DIRECTION(backward) {
		Fourier<Code>::backward(
			w, [&](int slot, int k) { return load(slot, k) * conjugate(w.table[Code::phases + n + k]); },
			[&](int slot, int m, Complex z) { store(slot, shuffled(m, n), 2 * (conjugate(z) * w.table[Code::phases + m]).re); });
	}
};

// DST-II and DST-IV are the cosine transform of alternating points, in reverse order.
template <class Code, class Cosine> struct Sine : Cosine {
	INLINE static Real alternate(int j, Real x) { return j & 1 ? -x : x; }

	DIRECTION(forward) {
		Cosine::forward(
			w, [&](int slot, int j) { return alternate(j, load(slot, j)); }, [&](int slot, int k, Real x) { store(slot, Cosine::n - 1 - k, x); });
	}

	DIRECTION(backward) {
		Cosine::backward(
			w, [&](int slot, int k) { return load(slot, Cosine::n - 1 - k); }, [&](int slot, int j, Real x) { store(slot, j, alternate(j, x)); });
	}
};

// Type III is the inverse of type II.
template <class Code, class T> struct Inverse : RealToReal<T::modeSlots, T::pointSlots> {
	DIRECTION(forward) { T::backward(w, load, store); }
	DIRECTION(backward) { T::forward(w, load, store); }
};

// Keeps the modes of a coarser mesh: those below low, and the last high of all n.
// If zero, one more element between them stands for that mesh's Nyquist mode.
template <class Code, class T, int n, int low, bool zero, int high> struct Cut : T {
	using Mode = typename T::Mode;

	INLINE static bool kept(int k) { return k < low || k >= n - high; }
	INLINE static int element(int k) { return k < low + zero ? k : k - (n - high - low - zero); }

	DIRECTION(forward) {
		T::forward(w, load, [&](int slot, int k, Mode z) { if (kept(k) || (zero && k == low)) store(slot, element(k), kept(k) ? z : Mode{}); });
	}

	DIRECTION(backward) {
		T::backward(w, [&](int slot, int k) { return kept(k) ? load(slot, element(k)) : Mode{}; }, store);
	}
};

#undef DIRECTION
