// Package dl loads C libraries at run time and calls their functions, without cgo.
// MPI, CUDA and HDF5 are all reached through it. Goroutines may call at once.
package dl

import "unsafe"

// A Library is a handle of the dynamic loader.
type Library uintptr

// A Mode says how to open a library.
type Mode int

// The modes, which may be joined with |.
const (
	Private Mode = 0 // its symbols are found only through its handle
	Global  Mode = 1 // libraries that are opened later, such as its plug-ins, find them too
	Loaded  Mode = 2 // it is found only if the process already has it
	Now     Mode = 4 // a function that it needs and lacks is an error at once, and not a crash at the first call
)

// String copies a C string. A null pointer gives the empty one.
func String(text *byte) string {
	n := 0
	for text != nil && *(*byte)(unsafe.Add(unsafe.Pointer(text), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(text, n))
}

// Pointer converts an address that C has given.
func Pointer[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }
