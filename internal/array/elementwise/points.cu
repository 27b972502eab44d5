// Runs a function on each point of a box. Neighbouring threads take neighbouring points along x.

extern "C" __global__ void __launch_bounds__(256) eachPoint(const Function::Arguments a) {
	using caller::Index, caller::Value;
	Function f;
	const Index first = blockIdx.x * blockDim.x + threadIdx.x, step = gridDim.x * blockDim.x, nx = a.size[0], ny = a.size[1];
	const Index dx = step % nx, dy = step / nx % ny, dz = step / nx / ny;
	for (Index x = first % nx, y = first / nx % ny, z = first / nx / ny; z < a.size[2];) {
		Function::In in;
		Function::Out out;
#pragma unroll
		for (int n = 0; n < f.inputs; n++) in[n] = a.arrays[n].at<Value>(x, y, z);
		f.apply(a, in, out, x, y, z);
#pragma unroll
		for (int n = 0; n < (f.updates ? 0 : f.outputs); n++) a.arrays[f.inputs + n].at<Value>(x, y, z) = out[n];
		x += dx, y += dy, z += dz;
		if (x >= nx) x -= nx, y++;
		if (y >= ny) y -= ny, z++;
	}
	f.finish(a);
}
