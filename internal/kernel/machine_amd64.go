//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// Supported lists the instruction sets that this CPU runs, slowest first.
func Supported() []ISA {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasFMA:
		return []ISA{Portable}
	case !cpu.X86.HasAVX512F:
		return []ISA{Portable, AVX2}
	}
	return []ISA{Portable, AVX2, AVX512}
}

func assemblyRoutines() map[Machine]*routines {
	return map[Machine]*routines{
		{AVX2, 4}: avx2f32(), {AVX2, 8}: avx2f64(),
		{AVX512, 4}: avx512f32(), {AVX512, 8}: avx512f64(),
	}
}

// Fence orders this thread's streaming stores before its later stores, so that
// a signal sent afterwards vouches for them.
func Fence()
