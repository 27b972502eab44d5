// Runs a function on each point of a box. Neighbouring threads take neighbouring points along x.

template <class F> __device__ __forceinline__ void visit(F &f, const typename F::Arguments &a, caller::Index x, caller::Index y, caller::Index z) {
	typedef caller::Value Value;
	const caller::InMemory<Value, F::outputs> results{a.arrays + F::inputs, x, y, z};
	typename F::In in;
#pragma unroll
	for (int n = 0; n < F::inputs; n++) in[n] = a.arrays[n].template at<Value>(x, y, z);
	if constexpr (F::updates) {
		f.apply(a, in, results, x, y, z);
	} else {
		typename F::Out out = {};
		f.apply(a, in, out, x, y, z);
#pragma unroll
		for (int n = 0; n < F::outputs; n++) results[n] = out[n];
	}
}

extern "C" __global__ void __launch_bounds__(256) eachPoint(const Function::Arguments a) {
	Function f;
	const caller::Index first = blockIdx.x * blockDim.x + threadIdx.x, step = gridDim.x * blockDim.x, nx = a.size[0], ny = a.size[1];
	const caller::Index dx = step % nx, dy = step / nx % ny, dz = step / nx / ny;
	for (caller::Index x = first % nx, y = first / nx % ny, z = first / nx / ny; z < a.size[2];) {
		visit(f, a, x, y, z);
		x += dx, y += dy, z += dz;
		if (x >= nx) x -= nx, y++;
		if (y >= ny) y -= ny, z++;
	}
	f.finish(a);
}
