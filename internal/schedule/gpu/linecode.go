package gpu

import (
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/number"
)

//go:embed transform.cu
var transformSource string

const (
	largestRadix = 20   // and the most values that a thread holds
	longestLine  = 8192 // complex points, which fill half of a multiprocessor's registers in double precision
	bankBytes    = 128  // that shared memory serves at once, and the length of a cache line
)

// A lineCode describes how a block transforms lines, and generates the CUDA for it.
type lineCode struct {
	axis      kernel.Axis
	realBytes int
	// alongX gives a line neighbouring threads. Otherwise those take neighbouring lines.
	alongX bool

	length  int   // of the complex Fourier transform inside
	radices []int // of its stages
	threads int   // for each line
	lines   int   // in a block, which has lines·threads threads along x
}

// newLineCode returns the code for one line in a block, if the length allows.
// A cosine or sine transform takes real lines, whatever a.Real says.
func newLineCode(a kernel.Axis, realBytes int, alongX bool) (c lineCode, ok bool) {
	c = lineCode{axis: a, realBytes: realBytes, alongX: alongX, lines: 1}
	if c.length = c.period(); c.packed() {
		c.length /= 2
	}
	if a.Kind == kernel.None || a.Zeros > 0 || c.length < 2 || c.length > longestLine {
		return c, false
	}
	for stages := 1; c.radices == nil && 1<<stages <= c.length; stages++ {
		c.radices = factorize(c.length, stages, largestRadix)
	}
	if c.radices == nil {
		return c, false
	}
	c.threads = c.bestThreads()
	return c, true
}

// factorize returns n as so many radices in falling order, of which the first is as small as can be, or nil.
// Below 22, a radix with one of the factors 2, 3, 5 and 7 has no others.
func factorize(n, count, largest int) []int {
	if count == 0 && n == 1 {
		return []int{}
	}
	for radix := 2; radix <= largest && count > 0; radix++ {
		if n%radix != 0 || !slices.ContainsFunc([]int{2, 3, 5, 7}, func(p int) bool { return radix%p == 0 }) {
			continue
		}
		if rest := factorize(n/radix, count-1, radix); rest != nil {
			return slices.Insert(rest, 0, radix)
		}
	}
	return nil
}

// bestThreads returns the threads for a line that leave the fewest registers empty, and of those the fewest.
func (c lineCode) bestThreads() (best int) {
	most, fewest, least := c.length/slices.Min(c.radices), 1, math.MaxInt
	if c.alongX { // where fewer would move too little adjacent memory at once
		fewest = min(8, most)
	}
	for c.threads = most; c.threads >= fewest && c.held() <= largestRadix; c.threads-- {
		if room := c.threads * c.held(); room <= least {
			best, least = c.threads, room
		}
	}
	return best
}

// period returns the points of the real or complex Fourier transform that the kind is made of.
func (c lineCode) period() int {
	if a := c.axis; a.Kind == kernel.DCT1 || a.Kind == kernel.DST1 {
		return a.Kind.RoundTrip(a.Points)
	}
	return c.axis.Points
}

func (c lineCode) realPoints() bool { return c.axis.Real || c.axis.Kind != kernel.Fourier }

// packed reports whether two real points make each complex one.
func (c lineCode) packed() bool { return c.realPoints() && c.period()%2 == 0 }

// held returns the most complex values that a thread has in any stage.
func (c lineCode) held() (most int) {
	for _, radix := range c.radices {
		most = max(most, number.CeilDiv(c.length/radix, c.threads)*radix)
	}
	return most
}

// stages returns for each stage its span, the length of the transforms that it joins,
// and 1 if its results need padding against bank conflicts in shared memory.
func (c lineCode) stages() (spans, pads []int) {
	span, adjacent := 1, 2*c.realBytes
	if !c.alongX {
		adjacent *= c.lines
	}
	for _, radix := range c.radices {
		pad := 0
		if span*adjacent < bankBytes && radix%2 == 0 && span*radix < c.length {
			pad = 1
		}
		spans, pads, span = append(spans, span), append(pads, pad), span*radix
	}
	return spans, pads
}

// pitch returns the complex values of shared memory for each line. Along x, they also hold a padded line of real results.
func (c lineCode) pitch() int {
	most := c.length
	if c.alongX && c.realPoints() {
		most = max(most, (c.axis.Points+c.axis.Points*c.realBytes/bankBytes)/2+1)
	}
	_, pads := c.stages()
	for i, pad := range pads {
		most = max(most, c.length+pad*c.length/c.radices[i])
	}
	if banks := bankBytes / (2 * c.realBytes); c.alongX && c.threads < banks {
		most += (c.threads - most) & (banks - 1) // so that each line's threads go on where those of the last have ended
	}
	return most
}

// sharedBytes returns the shared memory that a block needs.
func (c lineCode) sharedBytes() int { return c.lines * c.pitch() * 2 * c.realBytes }

// table returns the kernel's twiddle factors. The stages' come first. At the index splits start those that take the result
// of a packed line apart (EvenFourier in transform.cu), and at phases those of the cosine or sine transform.
func (c lineCode) table() (table []complex128, splits, phases int) {
	add := func(count int, value func(i int) complex128) {
		for i := range count {
			table = append(table, value(i))
		}
	}
	spans, _ := c.stages()
	for s, span := range spans[1:] {
		add((c.radices[s+1]-1)*span, func(i int) complex128 { return kernel.Root((i/span+1)*(i%span), span*c.radices[s+1]) })
	}
	n, fourth := c.axis.Points, c.axis.Kind == kernel.DCT4 || c.axis.Kind == kernel.DST4
	if splits = len(table); c.packed() && !fourth {
		add(c.length/2+1, func(k int) complex128 { return -1i * kernel.Root(k, 2*c.length) })
	}
	switch phases = len(table); {
	case fourth && c.packed():
		add(n/2, func(m int) complex128 { return kernel.Root(8*m+1, 16*n) })
	case fourth:
		add(n, func(m int) complex128 { return kernel.Root(m+2*m/n*n, 2*n) }) // the odd points change sign
		add(n, func(k int) complex128 { return kernel.Root(2*k+1, 8*n) })
	case c.axis.Kind != kernel.Fourier && c.period() == n:
		add(n/2+1, func(k int) complex128 { return kernel.Root(k, 4*n) })
	}
	return table, splits, phases
}

// tableBytes returns the room that the table takes in shared memory.
func (c lineCode) tableBytes() int {
	table, _, _ := c.table()
	return memory.RoundUp(len(table)*2*c.realBytes, 16)
}

// transformType returns the transform in terms of transform.cu, with $ for its Code.
func (c lineCode) transformType() string {
	a, parity := c.axis, "Odd"
	if c.packed() {
		parity = "Even"
	}
	t := parity + "Fourier<$>"
	switch a.Kind {
	case kernel.Fourier:
		if !a.Real {
			t = "Fourier<$>"
		}
	case kernel.DCT1:
		t = "Cosine1<$, " + t + ">"
	case kernel.DST1:
		t = "Sine1<$, " + t + ">"
	case kernel.DCT4, kernel.DST4:
		t = parity + "Cosine4<$>"
	default:
		t = "Cosine2<$, " + t + ">"
	}
	if a.Kind > kernel.DST1 {
		t = "Sine<$, " + t + ">"
	}
	if a.Kind == kernel.DCT3 || a.Kind == kernel.DST3 {
		t = "Inverse<$, " + t + ">"
	}
	if a.Modes == a.Points {
		return t
	}
	low, zero, high := a.Modes, false, 0
	if a.Kind == kernel.Fourier {
		if low, zero = (a.Modes+1)/2, a.Modes%2 == 0; !a.Real {
			high = low - 1
		}
	}
	return fmt.Sprintf("Cut<$, %s, %d, %d, %t, %d>", t, a.Points, low, zero, high)
}

// define returns CUDA, to follow transformSource, in which name is the transform and name::Worker a thread's place in it.
func (c lineCode) define(name string) string {
	var s strings.Builder
	table, splits, phases := c.table()
	fmt.Fprintf(&s, "__device__ const Complex %sTable[] = {", name)
	for _, w := range table {
		fmt.Fprintf(&s, "{Real(%x), Real(%x)},\n", real(w), imag(w))
	}
	spans, pads := c.stages()
	list := func(numbers []int) string {
		return strings.NewReplacer("[", "{", " ", ", ", "]", "}").Replace(fmt.Sprint(numbers))
	}
	fmt.Fprintf(&s, `{}};
struct %sCode {
static constexpr bool alongX = %t;
static constexpr int length = %d, threads = %d, lines = %d, held = %d, pitch = %d, splits = %d, phases = %d, tableLength = %d;
static constexpr int stages = %d, radices[] = %s, spans[] = %s, pads[] = %s;
INLINE static const Complex *table() { return %[1]sTable; }
`, name, c.alongX, c.length, c.threads, c.lines, c.held(), c.pitch(), splits, phases, len(table), len(spans), list(c.radices), list(spans), list(pads))
	for _, radix := range slices.Compact(slices.Sorted(slices.Values(c.radices))) {
		s.WriteString(butterflySource(radix))
	}
	fmt.Fprintf(&s, `};
struct %s : %s {
using Code = %[1]sCode;
using Worker = ::Worker<Code>;
static constexpr int points = %[3]d, modes = %d;
static constexpr bool paired = %t, pointsScattered = %t, modesScattered = %t;
};
`, name, strings.ReplaceAll(c.transformType(), "$", name+"Code"), c.axis.Points, c.axis.Len(),
		c.axis.Halved() && c.packed(), scatters(c.axis.Kind.Inverse()) || c.period() != c.axis.Points, scatters(c.axis.Kind))
	return s.String()
}

// scatters reports whether neighbouring threads end a forward transform with real results that are not neighbours.
func scatters(k kernel.Kind) bool {
	return k == kernel.DCT3 || k == kernel.DST3 || k == kernel.DCT4 || k == kernel.DST4
}
