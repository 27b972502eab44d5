// Sums and maxima over a launch, whose bits depend on its shape alone.

extern "C" {
extern __shared__ char sharedMemory[];
}

// One thread's totals so far: the sums, and then the maxima. A maximum is NaN if one of its values was.
template <int sums, int maxima> struct Totals {
	double values[sums + maxima];

	__device__ __forceinline__ Totals() {
#pragma unroll
		for (int n = 0; n < sums + maxima; n++) values[n] = n < sums ? 0 : -__longlong_as_double(0x7ffLL << 52);
	}

	__device__ __forceinline__ static double join(int n, double a, double b) { return n < sums ? a + b : b > a || b != b ? b : a; }

	__device__ __forceinline__ void add(int n, double value) { values[n] = join(n, values[n], value); }

	// All threads of the block call this last. It overwrites a double of shared memory for each.
	__device__ __forceinline__ void store(double *partials) const {
		const int thread = threadIdx.x + blockDim.x * threadIdx.y, threads = blockDim.x * blockDim.y;
		double *each = (double *)sharedMemory;
#pragma unroll
		for (int n = 0; n < sums + maxima; n++) {
			__syncthreads();
			each[thread] = values[n];
			__syncthreads();
			if (thread > 0) continue;
			double total = each[0];
			for (int other = 1; other < threads; other++) total = join(n, total, each[other]);
			partials[blockIdx.x * (sums + maxima) + n] = total;
		}
	}
};
