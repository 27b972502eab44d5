//go:build !(linux || darwin) || !(amd64 || arm64)

package dl

import "errors"

// Process stands for the program, in which no symbol is found here.
const Process Library = 0

// Open always fails here, so nothing else in this file has work to do.
func Open(string, Mode) (Library, error) {
	return 0, errors.New("a C library can be loaded only on Linux and macOS, for amd64 and arm64")
}

// Close does nothing.
func (Library) Close() error { return nil }

// Symbol finds nothing.
func (Library) Symbol(string) uintptr { return 0 }

// Call calls nothing.
func Call(uintptr, ...uintptr) uintptr { return 0 }

// Func returns nil.
func Func[F any](uintptr) (f F) { return f }

// Callback returns 0.
func Callback[F any](F) uintptr { return 0 }
