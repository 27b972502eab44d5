// Scales the cells that a wall's lift reaches, and adds the lift if there are values. REAL comes from the caller.

struct Lift {
	char *data;
	const double *weights, *values;
	long long size[3], stride[3];
	long long weightStep[3], valueStep[3]; // from one cell to the next along each axis
	double scale;
};

extern "C" __global__ void addLift(const Lift l) {
	for (long long n = blockIdx.x * blockDim.x + threadIdx.x; n < l.size[0] * l.size[1] * l.size[2]; n += gridDim.x * blockDim.x) {
		const long long i = n % l.size[0], j = n / l.size[0] % l.size[1], k = n / l.size[0] / l.size[1];
		const auto offset = [&](const long long *step) { return i * step[0] + j * step[1] + k * step[2]; };
		REAL &cell = *(REAL *)(l.data + offset(l.stride));
		cell = (REAL)(l.scale * cell);
		if (l.values) cell += (REAL)(l.weights[offset(l.weightStep)] * l.values[offset(l.valueStep)]);
	}
}
