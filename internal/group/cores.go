package group

import "math/bits"

// A coreSet has a bit for each core of a machine.
type coreSet [16]uint64

func (s coreSet) count() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// rivals counts the sets that have a core in common with s.
func (s coreSet) rivals(sets []coreSet) (n int) {
	for _, other := range sets {
		for i := range other {
			other[i] &= s[i]
		}
		if other.count() > 0 {
			n++
		}
	}
	return n
}
