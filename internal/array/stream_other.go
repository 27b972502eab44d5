//go:build !amd64 || purego || race

package array

// The race detector cannot see assembly's stores, so it gets this version too.
func (b *block) stream() { b.copy() }

func (*Band) suitsRows() bool { return false }

func (*Band) streamSquares() bool { return false }

func copyRows(_, _ *Band) {}
