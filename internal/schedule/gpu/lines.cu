// What the kernels have in common. REAL comes from the caller.

typedef REAL Real;
typedef long long Index;

struct alignas(2 * sizeof(Real)) Complex {
	Real re, im;
};

#define INLINE __device__ __forceinline__
#define EACH(q, count) _Pragma("unroll") for (int q = 0; q < (count); q++)

INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
INLINE Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
INLINE Complex operator*(Complex a, Real b) { return {a.re * b, a.im * b}; }
INLINE Complex operator*(Real a, Complex b) { return b * a; }
INLINE Complex conjugate(Complex a) { return {a.re, -a.im}; }

// An array as lines along one axis. Distances are in bytes.
struct Lines {
	char *data;
	Index step, innerStride, outerStride, inner, count, isReal;
};

// One line of an array. A real one reads with imaginary parts of zero, and stores real parts.
struct Line {
	char *first;
	Index step, isReal;

	INLINE static char *start(const Lines &a, Index line) {
		return a.data + line % a.inner * a.innerStride + line / a.inner * a.outerStride;
	}

	INLINE Line(const Lines &a, Index line) : first(start(a, line)), step(a.step), isReal(a.isReal) {}

	INLINE Complex operator[](Index i) const {
		if (isReal) return {*(Real *)(first + i * step), 0};
		return *(Complex *)(first + i * step);
	}

	INLINE void store(Index i, Complex z) const {
		if (isReal) *(Real *)(first + i * step) = z.re;
		else *(Complex *)(first + i * step) = z;
	}
};

// A row of a sparse matrix: one element of a result, as a sum of so many elements of a line.
template <int terms> struct alignas(16) Row {
	int from[4];
	Complex factor[terms];

	template <class Source> INLINE Complex of(const Source &x) const {
		Complex sum = x[from[0]] * factor[0];
		EACH(q, terms - 1) sum = sum + x[from[q + 1]] * factor[q + 1];
		return sum;
	}
};

INLINE float quotient(float a, float b) { return a / b; }

// The card's own division branches, so that a thread cannot overlap several. This one refines a reciprocal of 20 bits.
// b and its reciprocal must be normal numbers, which package poisson sees to by its choice of units.
INLINE double quotient(double a, double b) {
#ifdef __CUDA_ARCH__
	double r;
	asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(b));
#else
	double r = 1.000001 / b;
#endif
	const double error = fma(-b, r, 1.0);
	return a * fma(r, fma(error, error, error), r);
}

// Element k of line l is multiplied by scale[0]·scale[1] / (s[l]·p[k] + t[l]·q[k] + shift).
// The tables and the division have the type Number, which is Real or double.
template <class Number> struct Divisor {
	struct alignas(2 * sizeof(Number)) Terms {
		Number first, second;
	};
	const Terms *lines, *modes; // (s, t) and (p, q)
	double shift, scale[2];     // the product of which may be out of Real's range

	// Where the divisor is zero, so is the result.
	INLINE Real divide(Real x, Terms line, Index k) const { return Real(x * Real(scale[0]) * inverse(line, k)); }

	INLINE Complex divide(Complex z, Terms line, Index k) const {
		const Number by = inverse(line, k);
		z = z * Real(scale[0]);
		return {Real(z.re * by), Real(z.im * by)};
	}

	INLINE Number inverse(Terms line, Index k) const {
		const Terms mode = modes[k];
		const Number d = line.first * mode.first + line.second * mode.second + Number(shift);
		const Number inverse = quotient(Number(scale[1]), d);
		return d == 0 ? 0 : inverse;
	}
};
