// Copies a dense array into one of another precision. The caller defines FROM and TO.

struct Conversion {
	TO *dst;
	const FROM *src;
	Index count;
};

extern "C" __global__ void convert(const Conversion c) {
	for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < c.count; i += gridDim.x * blockDim.x) c.dst[i] = c.src[i];
}
