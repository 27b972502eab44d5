// Takes a block's lines from global memory through a Transform (transform.cu) and back.

typedef PAIR Pair; // CUDA's own type for a Complex

// How an array uses the caches.
enum Caching {
	ordinary,
	streaming, // first to leave them
	between,   // the blocks of one launch, so never in a multiprocessor's own cache
};

template <Caching caching> INLINE Real fetch(const Real *p) { return caching == streaming ? __ldcs(p) : caching == between ? __ldcg(p) : *p; }

template <Caching caching> INLINE Complex fetch(const Complex *p) {
	const Pair *pair = (const Pair *)p;
	const Pair z = caching == streaming ? __ldcs(pair) : caching == between ? __ldcg(pair) : *pair;
	return {z.x, z.y};
}

template <Caching caching, class T> INLINE void put(T *p, T x) {
	if (caching == streaming) __stcs(p, x);
	else *p = x;
}

template <Caching caching> INLINE void put(Complex *p, Complex z) { put<caching>((Pair *)p, Pair{z.re, z.im}); }

// One line of an array, for the transform T. With two parts, it is the real or the imaginary part of a complex line.
template <class T, class Element, int parts, Caching caching> struct Elements {
	char *first;
	Index stride;

	INLINE Elements(const Lines &a, unsigned line, Index outer) : stride(a.step) {
		first = a.data + outer * a.outerStride + line / parts * a.innerStride + line % parts * sizeof(Real);
	}

	INLINE Element *at(int i) const { return (Element *)(first + i * (T::Code::alongX ? Index(parts * sizeof(Element)) : stride)); }

	// Whether two slots' points can move at once. Along x, neighbouring real points make each complex one of a Fourier transform.
	static constexpr bool paired = T::Code::alongX && T::paired && sizeof(Element) == sizeof(Real);
	INLINE bool aligned() const { return (Index)first % sizeof(Complex) == 0; }

	// Calls run(load).
	template <class Run> INLINE void read(Run run) const {
		if constexpr (paired) {
			Complex pair{};
			run([&](int slot, int j) {
				if (slot % 2 == 1) return pair.im;
				pair = aligned() ? fetch<caching>((Complex *)at(j)) : Complex{fetch<caching>(at(j)), fetch<caching>(at(j + 1))};
				return pair.re;
			});
		} else {
			run([&](int, int i) { return fetch<caching>(at(i)); });
		}
	}

	// Calls run(store), which stores length elements in so many slots, if the line is wanted.
	template <int length, int slots, bool scattered, class Run> INLINE void write(const typename T::Worker &w, bool wanted, Run run) const {
		if constexpr (paired) {
			const bool together = wanted && aligned(), apart = wanted && !aligned();
			Real even = 0;
			run([&](int slot, int j, Real x) {
				if (slot % 2 == 1 && together) put<caching>((Complex *)at(j - 1), Complex{even, x});
				if (apart) put<caching>(at(j), x);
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
			if (wanted) w.template share<length>([&](int, int i) { put<caching>(at(i), *place(i)); });
		} else {
			run([&](int, int i, Element x) { if (wanted) put<caching>(at(i), x); });
		}
	}
};

// A direction of the transform T, between arrays. Threads with no line go through the motions, for the barriers' sake.
template <class Transform, bool backward, int parts, bool scales, Caching in, Caching out> struct Step {
	using T = Transform;
	template <class Element, Caching caching> using Array = Elements<T, Element, parts, caching>;

	// Transforms one of the lines that have the given outer index.
	INLINE static void run(const typename T::Worker &w, const Lines &dst, Index dstOuter, const Lines &src, Index srcOuter, unsigned line, bool wanted, Real scale) {
		const auto scaled = [&](auto store) { return [=](int slot, int i, auto x) { store(slot, i, scales ? x * scale : x); }; };
		if constexpr (backward) {
			Array<typename T::Mode, in>(src, line, srcOuter).read([&](auto load) {
				Array<typename T::Point, out>(dst, line, dstOuter).template write<T::points, T::pointSlots, T::pointsScattered>(w, wanted, [&](auto store) { T::backward(w, load, scaled(store)); });
			});
		} else {
			Array<typename T::Point, in>(src, line, srcOuter).read([&](auto load) {
				Array<typename T::Mode, out>(dst, line, dstOuter).template write<T::modes, T::modeSlots, T::modesScattered>(w, wanted, [&](auto store) { T::forward(w, load, scaled(store)); });
			});
		}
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
