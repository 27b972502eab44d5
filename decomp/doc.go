// Package decomp splits a 3D array over ranks, in pencils.
//
// The ranks form a process grid of rows and columns. In each of the three
// [Pencil] orientations one axis is whole and the other two are split:
//
//	pencil   x         y         z
//	X        whole     rows      columns
//	Y        rows      whole     columns
//	Z        rows      columns   whole
//
// A [Layout] says who owns which [Box], by arithmetic alone. A [Grid] is a
// layout on running ranks, and a [Field] is one rank's part of an array on it.
//
// Indices are global, zero-based and half-open, and x varies fastest in every
// pencil. For a given process grid, the boxes are those of 2DECOMP&FFT.
package decomp
