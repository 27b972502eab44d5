// Enough of CUDA C++ for a host compiler to build the library's kernels. A block's
// threads run one after another, or with BARRIERS as coroutines that take turns.

#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

// C's own header, which builds much faster than C++'s.
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#include <math.h>

#define __global__
#define __device__
#define __forceinline__ inline
#define __shared__
#define __launch_bounds__(...)

struct dim3 {
	unsigned x, y, z;
};

static dim3 threadIdx, blockIdx, blockDim, gridDim;

// A kernel declares its dynamic shared memory under this name.
extern "C" {
alignas(16) char sharedMemory[64 << 10];
}

static double __dmul_rn(double a, double b) { return a * b; }
static double __longlong_as_double(long long bits) { return *(double *)&bits; }
static void __trap() { __builtin_trap(); }

namespace emulator {

static ucontext_t scheduler, threads[1024];
static unsigned running, finished;
static void (*body)();
static const char *arguments;

template <class T> T next(size_t &offset) {
	T value;
	offset = (offset + alignof(T) - 1) / alignof(T) * alignof(T);
	memcpy(&value, arguments + offset, sizeof(T));
	offset += sizeof(T);
	return value;
}

// Braces evaluate their list in order, which a call's parentheses need not.
template <class... T> struct Call {
	Call(void (*kernel)(T...), T... values) { kernel(values...); }
};

template <class... T> void call(void (*kernel)(T...)) {
	size_t offset = 0;
	Call<T...>{kernel, next<T>(offset)...};
}

static void runThread() {
	body();
	finished++;
}

static dim3 locate(unsigned i, dim3 size) { return {i % size.x, i / size.x % size.y, i / size.x / size.y}; }

static void runBlock() {
	static char stacks[1024][16 << 10];
	const unsigned count = blockDim.x * blockDim.y * blockDim.z;
	for (unsigned i = 0; BARRIERS && i < count; i++) {
		getcontext(&threads[i]);
		threads[i].uc_stack.ss_sp = stacks[i];
		threads[i].uc_stack.ss_size = sizeof stacks[i];
		threads[i].uc_link = &scheduler;
		makecontext(&threads[i], runThread, 0);
	}
	for (finished = 0; finished < count;)
		for (running = 0; running < count; running++) {
			threadIdx = locate(running, blockDim);
			BARRIERS ? (void)swapcontext(&scheduler, &threads[running]) : runThread();
		}
}

static void launch(void (*kernel)(), const dim3 *shape, const char *values) {
	body = kernel, arguments = values, gridDim = shape[0], blockDim = shape[1];
	for (unsigned i = 0; i < gridDim.x * gridDim.y * gridDim.z; i++) {
		blockIdx = locate(i, gridDim);
		if (BARRIERS) memset(sharedMemory, 0xff, sizeof sharedMemory);
		runBlock();
	}
}

} // namespace emulator

static void __syncthreads() { swapcontext(&emulator::threads[emulator::running], &emulator::scheduler); }
