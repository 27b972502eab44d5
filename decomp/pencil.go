package decomp

import (
	"fmt"
	"strings"
)

// A Pencil is an orientation, named after the axis that is whole on every rank.
// Its value is that axis's index in a size or a box.
type Pencil int

// The three pencils.
const (
	X Pencil = iota
	Y
	Z
)

// String returns "X", "Y" or "Z".
func (p Pencil) String() string {
	if p.check() != nil {
		return fmt.Sprintf("Pencil(%d)", int(p))
	}
	return "XYZ"[p : p+1]
}

// MarshalText returns "x", "y" or "z".
func (p Pencil) MarshalText() ([]byte, error) {
	return []byte(strings.ToLower(p.String())), p.check()
}

// UnmarshalText accepts "x", "y" or "z", in either case.
func (p *Pencil) UnmarshalText(text []byte) error {
	for _, known := range [...]Pencil{X, Y, Z} {
		if strings.EqualFold(strings.TrimSpace(string(text)), known.String()) {
			*p = known
			return nil
		}
	}
	return fmt.Errorf("decomp: %.40q is not a pencil; use x, y or z", text)
}

func (p Pencil) check() error {
	if p < X || p > Z {
		return fmt.Errorf("decomp: %d is not a pencil; use decomp.X, decomp.Y or decomp.Z", int(p))
	}
	return nil
}

// splitAxes returns the axis that the grid's rows split, and the one that its columns split.
func (p Pencil) splitAxes() (byRows, byCols int) {
	axes := [...][2]int{X: {1, 2}, Y: {0, 2}, Z: {0, 1}}[p]
	return axes[0], axes[1]
}
