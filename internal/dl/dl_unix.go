//go:build (linux || darwin) && (amd64 || arm64)

package dl

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// Process stands for the program and all the libraries that it has opened as [Global].
const Process Library = purego.RTLD_DEFAULT

// Open loads a library, given its path or a name for the loader to search for.
func Open(name string, mode Mode) (Library, error) {
	// The loader keeps the cause of a failure for the thread that failed, and a second
	// call fetches it. On another thread, that would find no cause or a different one.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(name, mode.flags())
	return Library(handle), err
}

// flags returns dlopen's.
func (m Mode) flags() int {
	binding, scope, noLoad := purego.RTLD_LAZY, purego.RTLD_LOCAL, 0
	if m&Now != 0 {
		binding = purego.RTLD_NOW
	}
	if m&Global != 0 {
		scope = purego.RTLD_GLOBAL
	}
	if m&Loaded != 0 {
		noLoad = map[string]int{"linux": 4, "darwin": 16}[runtime.GOOS] // RTLD_NOLOAD
	}
	return binding | scope | noLoad
}

// Close undoes one Open. The last one unloads the library, and runs its exit handlers.
func (l Library) Close() error {
	runtime.LockOSThread() // as in Open
	defer runtime.UnlockOSThread()
	return purego.Dlclose(uintptr(l))
}

// Symbol returns the address of a function or variable, or 0 if the library lacks it.
func (l Library) Symbol(name string) uintptr {
	address, _ := purego.Dlsym(uintptr(l), name)
	return address
}

// Call calls a C function whose arguments and result are words. A pointer that is converted in the
// list of arguments lasts for the call; other Go memory must be on the heap, and be kept alive.
//
//go:uintptrescapes
func Call(function uintptr, args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}

// Func returns a C function as a Go one, for arguments that are not all words.
func Func[F any](address uintptr) (f F) {
	purego.RegisterFunc(&f, address)
	return f
}

// Callback returns the address of a C function that calls f. It is never freed.
func Callback[F any](f F) uintptr { return purego.NewCallback(f) }
