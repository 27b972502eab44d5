// The types that a caller's function sees. Its namespace keeps its names apart from the kernel's.

namespace caller {

// A caller's function of one of these names, as for Complex, would otherwise hide CUDA's own and so call itself.
using ::abs; using ::fabs; using ::exp; using ::log; using ::log10; using ::pow; using ::sqrt;
using ::sin; using ::cos; using ::tan; using ::asin; using ::acos; using ::atan;
using ::sinh; using ::cosh; using ::tanh; using ::asinh; using ::acosh; using ::atanh;

typedef long long Index;

#define FRIEND friend __device__ __forceinline__

template <class R> struct alignas(2 * sizeof(R)) ComplexOf {
	R re, im;

	ComplexOf() = default;
	__device__ __forceinline__ ComplexOf(R re, R im = 0) : re(re), im(im) {}
	template <class Other> __device__ __forceinline__ explicit ComplexOf(ComplexOf<Other> z) : re(z.re), im(z.im) {}

	FRIEND ComplexOf operator-(ComplexOf a) { return {-a.re, -a.im}; }
	FRIEND ComplexOf operator+(ComplexOf a, ComplexOf b) { return {a.re + b.re, a.im + b.im}; }
	FRIEND ComplexOf operator-(ComplexOf a, ComplexOf b) { return {a.re - b.re, a.im - b.im}; }
	FRIEND ComplexOf operator*(ComplexOf a, ComplexOf b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
	FRIEND ComplexOf operator*(ComplexOf a, R b) { return {a.re * b, a.im * b}; }
	FRIEND ComplexOf operator*(R a, ComplexOf b) { return b * a; }
	FRIEND ComplexOf operator/(ComplexOf a, R b) { return {a.re / b, a.im / b}; }
	FRIEND ComplexOf operator/(ComplexOf a, ComplexOf b) {
		const R size = fabs(b.re) + fabs(b.im); // whose square may be out of range
		b = b / size;
		return a / size * conj(b) / (b.re * b.re + b.im * b.im);
	}
	FRIEND ComplexOf &operator+=(ComplexOf &a, ComplexOf b) { return a = a + b; }
	FRIEND ComplexOf &operator-=(ComplexOf &a, ComplexOf b) { return a = a - b; }
	FRIEND ComplexOf &operator*=(ComplexOf &a, ComplexOf b) { return a = a * b; }
	FRIEND ComplexOf &operator*=(ComplexOf &a, R b) { return a = a * b; }
	FRIEND ComplexOf &operator/=(ComplexOf &a, ComplexOf b) { return a = a / b; }
	FRIEND ComplexOf &operator/=(ComplexOf &a, R b) { return a = a / b; }

	FRIEND ComplexOf conj(ComplexOf a) { return {a.re, -a.im}; }
	FRIEND ComplexOf timesI(ComplexOf a) { return {-a.im, a.re}; }
	FRIEND double abs2(ComplexOf a) { return double(a.re) * a.re + double(a.im) * a.im; }
};

#undef FRIEND

__device__ __forceinline__ double abs2(double a) { return a * a; }

// An array of one value. NVRTC does not check the subscripts of a plain one.
template <class T> struct Single {
	T value;

	__device__ __forceinline__ T &operator[](int n) {
		if (n != 0) __trap();
		return value;
	}
};

// Where a box of values lies. Distances are in bytes.
struct Array {
	char *data;
	Index row, plane;

	template <class T> __device__ __forceinline__ T &at(Index x, Index y, Index z) const { return ((T *)(data + y * row + z * plane))[x]; }
};

// One point of several fields, where they lie. So only the values that a function uses are loaded and stored.
template <class T, int count> struct InMemory {
	const Array *arrays;
	Index x, y, z;

	__device__ __forceinline__ T &operator[](int n) const {
		if (n < 0 || n >= count) __trap();
		return arrays[n].at<T>(x, y, z);
	}
};

} // namespace caller
