// Finds a quantity for each part of each plane of some arrays. The caller defines REAL, and
// puts Totals first. A block takes every parts-th group of a plane's rows.

enum Quantity { total, squaredTotal, moments, largestSize, largestRate };

struct Reduction {
	struct {
		const char *data;
		long long stride[3];
	} arrays[3];
	const double *weights[3]; // from the box's first point on
	double *partials;
	long long size[3], count, quantity, byY, parts;
	double sign;
};

template <Quantity quantity, int sums, int maxima> __device__ __forceinline__ void reduceAs(const Reduction &r) {
	Totals<sums, maxima> t;
	const long long plane = blockIdx.x / r.parts, rows = r.byY ? r.size[2] : r.size[1];
	for (long long row = blockIdx.x % r.parts * blockDim.y + threadIdx.y; row < rows; row += r.parts * blockDim.y) {
		const long long j = r.byY ? plane : row, k = r.byY ? row : plane;
		const double wy = r.weights[1][j], wz = r.weights[2][k];
		if (quantity == largestSize && (wy == 0 || wz == 0)) continue;
#pragma unroll 3
		for (long long i = threadIdx.x; i < r.size[0]; i += blockDim.x) {
			double x[3] = {};
#pragma unroll
			for (int n = 0; n < 3; n++)
				if (n < r.count) x[n] = ((const REAL *)(r.arrays[n].data + j * r.arrays[n].stride[1] + k * r.arrays[n].stride[2]))[i];
			const double wx = r.weights[0] ? r.weights[0][i] : 1, weight = wx * (wy * wz), u = x[0], v = x[1], w = x[2];
			if constexpr (quantity == total) {
				t.add(0, weight * u);
			} else if constexpr (quantity == squaredTotal) {
				t.add(0, weight * (u + r.sign * v) * (u + r.sign * v));
			} else if constexpr (quantity == moments) {
				const double each[] = {u, v, w, u * u, v * v, w * w, u * v, u * w, v * w};
#pragma unroll
				for (int n = 0; n < sums; n++) t.add(n, weight * each[n]);
			} else if constexpr (quantity == largestSize) {
				t.add(0, fabs(u)), t.add(0, fabs(v)), t.add(0, fabs(w));
			} else {
				t.add(0, wx * fabs(u) + wy * fabs(v) + wz * fabs(w));
			}
		}
	}
	t.store(r.partials);
}

extern "C" __global__ void reduce(const Reduction r) {
	switch (r.quantity) {
	case total: return reduceAs<total, 1, 0>(r);
	case squaredTotal: return reduceAs<squaredTotal, 1, 0>(r);
	case moments: return reduceAs<moments, 9, 0>(r);
	case largestSize: return reduceAs<largestSize, 0, 1>(r);
	case largestRate: return reduceAs<largestRate, 0, 1>(r);
	}
}
