// Sets to = offset + factor·from at the points of a box. The caller defines REAL.

struct Assignment {
	char *to;
	const char *from;
	long long size[3], toStride[3], fromStride[3];
	double offset, factor;
};

extern "C" __global__ void assign(const Assignment a) {
	for (long long n = blockIdx.x * blockDim.x + threadIdx.x; n < a.size[0] * a.size[1] * a.size[2]; n += gridDim.x * blockDim.x) {
		const long long row = n / a.size[0], i = n - row * a.size[0], k = row / a.size[1], j = row - k * a.size[1];
		const auto offset = [&](const long long *stride) { return i * stride[0] + j * stride[1] + k * stride[2]; };
		const REAL term = a.factor == 0 ? 0 : REAL(a.factor) * *(const REAL *)(a.from + offset(a.fromStride));
		*(REAL *)(a.to + offset(a.toStride)) = REAL(a.offset) + term;
	}
}
