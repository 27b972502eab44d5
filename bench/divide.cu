// The division of a spectral Poisson solve in a periodic box of side 2π, as one would
// write it between cuFFT's two transforms. REAL comes from the caller.

struct alignas(2 * sizeof(REAL)) Complex {
	REAL re, im;
};

struct Spectrum {
	Complex *modes;
	long long nx, ny, nz;
};

extern "C" __global__ void divide(const Spectrum s) {
	const unsigned width = s.nx / 2 + 1, ny = s.ny, nz = s.nz, n = blockIdx.x * blockDim.x + threadIdx.x;
	if (n >= width * ny) return;
	const unsigned i = n % width, j = n / width, k = blockIdx.y;
	const REAL kx = i, ky = 2 * j > ny ? ny - j : j, kz = 2 * k > nz ? nz - k : k;
	const REAL squared = kx * kx + ky * ky + kz * kz, factor = squared == 0 ? 0 : -1 / (squared * (s.nx * s.ny * s.nz));
	Complex *mode = s.modes + (long long)k * width * ny + n;
	const Complex z = *mode;
	*mode = {z.re * factor, z.im * factor};
}
