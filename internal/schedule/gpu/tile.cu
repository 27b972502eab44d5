// Takes a block's lines from global memory through a Transform (transform.cu) and back.
// The caller defines PAIR, CUDA's own type for a Complex, and if it cuts the lines of
// the destination into blocks, BLOCK_OF(i), the one that has element i.

// A destination, or the part of one that has the lines from their element first on.
struct Block {
	Lines lines;
	Index first;
};

#ifdef BLOCK_OF
struct Destination {
	Block blocks[MOST_BLOCKS];
};

INLINE const Lines &holder(const Destination &a, int i) { return a.blocks[BLOCK_OF(i)].lines; }
INLINE int within(const Destination &a, int i) { return i - int(a.blocks[BLOCK_OF(i)].first); }
#else
typedef Lines Destination;
#endif

// These return the lines that have element i, and its index there.
INLINE const Lines &holder(const Lines &a, int) { return a; }
INLINE int within(const Lines &, int i) { return i; }

// A streamed load or store tells the caches to evict that data first.
template <bool streamed> INLINE Real fetch(const Real *p) { return streamed ? __ldcs(p) : *p; }

template <bool streamed> INLINE Complex fetch(const Complex *p) {
	const PAIR z = streamed ? __ldcs((const PAIR *)p) : *(const PAIR *)p;
	return {z.x, z.y};
}

template <bool streamed, class T> INLINE void put(T *p, T x) {
	if (streamed) __stcs(p, x);
	else *p = x;
}

template <bool streamed> INLINE void put(Complex *p, Complex z) { put<streamed>((PAIR *)p, PAIR{z.re, z.im}); }

// One line of an array, for the transform T. With two parts, it is the real or the imaginary part of a complex line.
template <class T, class Element, int parts, bool streamed, class Array> struct Elements {
	const Array &array;
	unsigned inner;
	Index outer;

	INLINE Element *at(int i) const {
		const Lines &a = holder(array, i);
		char *first = a.data + outer * a.outerStride + inner / parts * a.innerStride + inner % parts * sizeof(Real);
		return (Element *)(first + within(array, i) * (T::Code::alongX ? Index(parts * sizeof(Element)) : a.step));
	}

	// Whether two slots' points can move at once, if the line is aligned.
	static constexpr bool paired = T::Code::alongX && T::paired && sizeof(Element) == sizeof(Real) && sizeof(Array) == sizeof(Lines);
	INLINE bool aligned() const { return (Index)at(0) % sizeof(Complex) == 0; }

	// Calls run(load), where load(slot, i) gives element i.
	template <class Run> INLINE void read(Run run) const {
		if constexpr (paired) {
			Complex pair{};
			run([&](int slot, int j) {
				if (slot % 2 == 1) return pair.im;
				pair = aligned() ? fetch<streamed>((Complex *)at(j)) : Complex{fetch<streamed>(at(j)), fetch<streamed>(at(j + 1))};
				return pair.re;
			});
		} else {
			run([&](int, int i) { return fetch<streamed>(at(i)); });
		}
	}

	// Calls run(store), which gives length elements in so many slots, and stores them if the line is wanted.
	template <int length, int slots, bool scattered, class Run> INLINE void write(const typename T::Worker &w, bool wanted, Run run) const {
		if constexpr (paired) {
			const bool together = wanted && aligned(), apart = wanted && !aligned();
			Real even = 0;
			run([&](int slot, int j, Real x) {
				if (slot % 2 == 1 && together) put<streamed>((Complex *)at(j - 1), Complex{even, x});
				if (apart) put<streamed>(at(j), x);
				even = x;
			});
		} else if constexpr (T::Code::alongX && scattered) { // shared memory puts them in order
			const auto place = [&](unsigned i) { return (Real *)w.shared + int(i + i / (128 / sizeof(Real))); };
			Real values[slots] = {};
			int index[slots];
			EACH(slot, slots) index[slot] = -1;
			run([&](int slot, int i, Real x) { values[slot] = x, index[slot] = i; });
			w.sync();
			EACH(slot, slots) if (index[slot] != -1) *place(index[slot]) = values[slot];
			w.sync();
			if (wanted) w.template share<length>([&](int, int i) { put<streamed>(at(i), *place(i)); });
		} else {
			run([&](int, int i, Element x) { if (wanted) put<streamed>(at(i), x); });
		}
	}
};

// The same transform, the other way round.
template <class T> struct Backward : T {
	using Point = typename T::Mode;
	using Mode = typename T::Point;
	static constexpr int modes = T::points, modeSlots = T::pointSlots;
	static constexpr bool modesScattered = T::pointsScattered;

	template <class Load, class Store> INLINE static void forward(const typename T::Worker &w, Load load, Store store) { T::backward(w, load, store); }
};

// The forward transform T between arrays. A thread whose line is not wanted stores nothing, but must still reach every barrier.
// A thread calls beforeStores if it has a result in its first slot.
template <class Transform, int parts, bool scales, bool streamedIn, bool streamedOut> struct Step {
	using T = Transform;

	template <class Array, class Hook>
	INLINE static void run(const typename T::Worker &w, const Array &dst, Index dstOuter, const Lines &src, Index srcOuter, unsigned inner, bool wanted, Real scale, Hook beforeStores) {
		const Elements<T, typename T::Point, parts, streamedIn, Lines> in{src, inner, srcOuter};
		const Elements<T, typename T::Mode, parts, streamedOut, Array> out{dst, inner, dstOuter};
		in.read([&](auto load) {
			out.template write<T::modes, T::modeSlots, T::modesScattered>(w, wanted, [&](auto store) {
				T::forward(w, load, [&](int slot, int i, typename T::Mode x) {
					if (slot == 0) beforeStores();
					store(slot, i, scales ? x * scale : x);
				});
			});
		});
	}
};

// Has the block copy a table to shared memory, for use after the next barrier. The compiler would load
// from a table in global memory so early that the values in hand no longer fit the registers.
template <class Entry> INLINE void keep(const Entry *table, int length, int offset) {
	for (int i = threadIdx.x; i < length; i += blockDim.x) ((Entry *)(sharedMemory + offset))[i] = table[i];
}

// Returns a worker that uses such a copy of its table.
template <class T> INLINE typename T::Worker workerWithTable(int offset) {
	typename T::Worker w;
	w.table = (const Complex *)(sharedMemory + offset);
	return w;
}
