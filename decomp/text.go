package decomp

import (
	"fmt"
	"strconv"
	"strings"
)

// Size is a global size that reads and writes itself as text, for flags and
// configuration files. It can be assigned to any [3]int.
type Size [3]int

// String formats the size as "17x13x11".
func (s Size) String() string { return fmt.Sprintf("%dx%dx%d", s[0], s[1], s[2]) }

// MarshalText returns the same text as String.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText accepts "17x13x11", or one number for a cube, within the limits of a layout.
func (s *Size) UnmarshalText(text []byte) error {
	var size Size
	switch counts := parseCounts(string(text)); len(counts) {
	case 1:
		size = Size{counts[0], counts[0], counts[0]}
	case len(size):
		size = Size(counts)
	default:
		return fmt.Errorf("decomp: %.40q is not a size; write NXxNYxNZ, as in 17x13x11, "+
			"or one number for a cube, with at most %d points an axis", text, MaxExtent)
	}
	if err := checkSize(size); err != nil {
		return err
	}
	*s = size
	return nil
}

// Procs is a process grid that reads and writes itself as text, for flags and
// configuration files. It can be assigned to any [2]int.
type Procs [2]int

// String formats the grid as "2x3", or as "auto" if it is zero.
func (p Procs) String() string {
	if p == (Procs{}) {
		return "auto"
	}
	return fmt.Sprintf("%dx%d", p[0], p[1])
}

// MarshalText returns the same text as String.
func (p Procs) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText accepts rows and columns, as in "2x3", or "auto".
func (p *Procs) UnmarshalText(text []byte) error {
	if strings.EqualFold(strings.TrimSpace(string(text)), "auto") {
		*p = Procs{}
		return nil
	}
	counts := parseCounts(string(text))
	if len(counts) != len(p) {
		return fmt.Errorf("decomp: %.40q is not a process grid; write ROWSxCOLUMNS, as in 2x3, or auto", text)
	}
	if max(counts[0], 1)*max(counts[1], 1) > MaxRanks {
		return fmt.Errorf("decomp: process grid %v is too large: the limit is %d ranks", Procs(counts), MaxRanks)
	}
	*p = Procs(counts)
	return nil
}

var separators = strings.NewReplacer("X", "x", "×", "x")

// parseCounts reads up to three whole numbers, or returns nil.
func parseCounts(text string) []int {
	var counts []int
	for _, word := range strings.SplitN(separators.Replace(text), "x", 3) {
		n, err := strconv.ParseUint(strings.TrimSpace(word), 10, 31)
		if err != nil {
			return nil
		}
		counts = append(counts, int(n))
	}
	return counts
}
