// Combines the rows of a table, in order. NUMBER and COMBINE come from the caller.

template <class Real> struct Complex {
	Real re, im;
	__device__ Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
	__device__ Complex operator*(Complex z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
};

typedef NUMBER Number;

struct Table {
	Number *dst;
	const Number *src;
	long long length, rows, rowStride;
};

extern "C" __global__ void reduce(const Table t) {
	for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < t.length; i += gridDim.x * blockDim.x) {
		Number a = t.src[i];
		for (long long row = 1; row < t.rows; row++) {
			const Number b = t.src[i + row * t.rowStride];
			a = COMBINE;
		}
		t.dst[i] = a;
	}
}
