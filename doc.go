// Package pencil is the root of a library for pencil-decomposed 3D FFTs,
// transposes and Poisson solvers, on goroutines, MPI and GPUs. It has no code of
// its own.
//
// A program starts ranks with package comm, splits an array over them with decomp,
// and then makes plans from transpose, halo, fft, poisson, compact or navier.
// Package fieldio reads and writes fields.
package pencil
