//go:build !amd64 || purego || race

package strided

// The race detector cannot see assembly's stores, so it gets this version too.
func (b *block) stream() { b.copy() }
