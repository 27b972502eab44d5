// Enough of CUDA C++ for a host compiler to build the library's kernels. A block's
// threads run one after another, or with BARRIERS as coroutines that take turns.

#include <setjmp.h>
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
alignas(16) char sharedMemory[228 << 10];
}

static double __dmul_rn(double a, double b) { return a * b; }
static double __longlong_as_double(long long bits) { return *(double *)&bits; }
static void __trap() { __builtin_trap(); }

struct alignas(8) float2 {
	float x, y;
};

struct alignas(16) double2 {
	double x, y;
};

template <class T> static T __ldcs(const T *p) { return *p; }
template <class T> static void __stcs(T *p, T value) { *p = value; }
static void __threadfence() {}
static unsigned atomicAdd(unsigned *p, unsigned value) { return (*p += value) - value; }

// Blocks run one after another, so one that waits for another would wait for ever.
static void __nanosleep(unsigned) { __builtin_trap(); }

namespace emulator {

// Unlike swapcontext, a jump makes no system call.
static jmp_buf scheduler, threads[1024];
static unsigned started, running, finished;
static bool stopped[1024]; // at a barrier of the whole block, or at the end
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

static void yield() {
	if (!_setjmp(threads[running])) _longjmp(scheduler, 1);
}

// A coroutine serves the same thread of every block.
static void serve() {
	for (;; yield()) body(), finished++, stopped[running] = true;
}

static void resume() {
	static char stacks[1024][32 << 10];
	static ucontext_t fresh;
	if (_setjmp(scheduler)) return;
	if (running < started) _longjmp(threads[running], 1);
	getcontext(&fresh);
	fresh.uc_stack.ss_sp = stacks[started++];
	fresh.uc_stack.ss_size = sizeof *stacks;
	makecontext(&fresh, serve, 0);
	setcontext(&fresh);
}

static dim3 locate(unsigned i, dim3 size) { return {i % size.x, i / size.x % size.y, i / size.x / size.y}; }

// Threads that miss a barrier which others reach are a fault.
static void runBlock() {
	const unsigned count = blockDim.x * blockDim.y * blockDim.z;
	for (finished = 0; finished < count;) {
		if (finished > 0) __builtin_trap();
		memset(stopped, 0, count);
		for (unsigned warp = 0; warp < count; warp += 32) { // each runs ahead of the others as far as it may
			do {
				for (running = warp; running < warp + 32 && running < count; running++) {
					threadIdx = locate(running, blockDim);
					if (BARRIERS) resume();
					else body(), finished++;
					if (stopped[running] != stopped[warp]) __builtin_trap();
				}
			} while (BARRIERS && !stopped[warp]);
		}
	}
}

// The shape is the grid, the block and the bytes of shared memory, past which nothing may be written.
static void launch(void (*kernel)(), const dim3 *shape, const char *values) {
	body = kernel, arguments = values, gridDim = shape[0], blockDim = shape[1];
	char *const beyond = sharedMemory + shape[2].x;
	for (unsigned i = 0; i < gridDim.x * gridDim.y * gridDim.z; i++) {
		blockIdx = locate(i, gridDim);
		if (BARRIERS) memset(sharedMemory, 0xff, shape[2].x + 1024);
		runBlock();
		if (BARRIERS && (*beyond != char(0xff) || memcmp(beyond, beyond + 1, 1023))) __builtin_trap();
	}
}

} // namespace emulator

static void __syncthreads() { emulator::stopped[emulator::running] = true, emulator::yield(); }
static void __syncwarp() { emulator::yield(); }
