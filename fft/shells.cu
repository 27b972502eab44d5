// Sums weighted, squared modes over spherical shells, in an order that is the same in every run.
// The caller defines REAL, and PARTS, which is 2 for complex modes.

typedef long long Index;

// One wavenumber of an axis. Those of x are in order of their squares, so a shell's modes of a row are neighbours.
struct Mode {
	double squared, weight;
	Index index;
};

struct Shells {
	const char *data;
	Index row, plane, size[3];
	const Mode *axes[3];
	double *sums; // each block's own, for every shell
	Index shells, blocks;
	double width;
};

struct Term {
	Index shell;
	double energy;
};

extern "C" {
extern __shared__ char sharedMemory[];
}

// A block takes a piece of a row at a time. The thread that has a shell's first mode there adds up the others.
__device__ __forceinline__ void addField(const Shells &a) {
	Term *terms = (Term *)sharedMemory;
	for (Index row = blockIdx.x; row < a.size[1] * a.size[2]; row += gridDim.x) {
		const Mode y = a.axes[1][row % a.size[1]], z = a.axes[2][row / a.size[1]];
		const REAL *values = (const REAL *)(a.data + y.index * a.row + z.index * a.plane);
		for (Index first = 0; first < a.size[0]; first += blockDim.x) {
			Term mine = {-1, 0};
			if (first + threadIdx.x < a.size[0]) {
				const Mode x = a.axes[0][first + threadIdx.x];
				for (int part = 0; part < PARTS; part++) mine.energy += double(values[x.index * PARTS + part]) * values[x.index * PARTS + part];
				mine = {Index(round(sqrt(x.squared + y.squared + z.squared) / a.width)), x.weight * y.weight * z.weight * mine.energy};
			}
			terms[threadIdx.x] = mine;
			__syncthreads();
			if (mine.shell >= 0 && (threadIdx.x == 0 || terms[threadIdx.x - 1].shell != mine.shell)) {
				for (unsigned next = threadIdx.x + 1; next < blockDim.x && terms[next].shell == mine.shell; next++) mine.energy += terms[next].energy;
				a.sums[blockIdx.x * a.shells + mine.shell] += mine.energy;
			}
			__syncthreads();
		}
	}
}

// Without a field, it adds the other blocks' sums to the first one's.
extern "C" __global__ void sumShells(const Shells a) {
	if (a.data) return addField(a);
	for (Index shell = blockIdx.x * blockDim.x + threadIdx.x; shell < a.shells; shell += gridDim.x * blockDim.x) {
		double sum = 0;
		for (Index block = 0; block < a.blocks; block++) sum += a.sums[block * a.shells + shell];
		a.sums[shell] = sum;
	}
}
