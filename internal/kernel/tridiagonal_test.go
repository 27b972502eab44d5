package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

func TestSolveOnEveryMachine(t *testing.T) {
	for _, isa := range Supported() {
		for terms := 4; terms <= 6; terms++ {
			for _, cyclic := range []bool{false, true} {
				t.Run(fmt.Sprint(isa, terms, cyclic), func(t *testing.T) {
					checkSolve[float64](t, isa, terms, cyclic, 1e-14)
					checkSolve[float32](t, isa, terms, cyclic, 1e-5)
				})
			}
		}
	}
}

// checkSolve puts a random system's solution back into its equations. It runs on
// two joined fields x and y, and returns the solution plus y, and x·y − 3y.
func checkSolve[T float](t *testing.T, isa ISA, terms int, cyclic bool, tolerance float64) {
	const n = 11
	random, size := rand.New(rand.NewPCG(1, uint64(terms))), int(unsafe.Sizeof(T(0)))
	s := make(Tridiagonal, n)
	for j := range s {
		s[j] = Equation{Below: random.Float64() / 3, Diagonal: 1 + random.Float64(), Above: random.Float64() / 3}
		for range terms - j%2 {
			s[j].Terms = append(s[j].Terms, Term{random.IntN(n), random.NormFloat64()})
		}
	}
	if !cyclic {
		s[0].Below, s[n-1].Above = 0, 0
	}
	b := NewBuilder(Machine{isa, size})
	x, y, product := b.Real(n), b.Real(n), b.Real(n)
	b.Product(product, 2, x, y, y)
	b.Sum(product, 0.5, product, -1.5, y, -2, y)
	b.Solve(x, 0.5, s, x, y)
	p := b.Program(Join(x, y), Join(x, product))

	lines, tile := p.Lines(), p.across(1)
	in, out := make([]T, 2*n*lines), make([]T, 2*n*lines)
	for i := range in {
		in[i] = T(random.Float64())
	}
	for _, side := range []Side{Source, Destination} {
		for j := range 2 * n {
			tile.Offsets(side)[j] = j * lines * size
		}
		tile.Commit(side)
	}
	tile.Run(unsafe.Pointer(&out[0]), unsafe.Pointer(&in[0]), lines, false)
	for line := range lines {
		at := func(data []T, j int) float64 { return float64(data[j*lines+line]) }
		g := func(j int) float64 { return at(out, j%n) - at(in, n+j%n) }
		for j, e := range s {
			right := 0.0
			for _, term := range e.Terms {
				right += 0.5 * term.Weight * at(in, term.Element)
			}
			assert.InDelta(t, right, e.Below*g(j+n-1)+e.Diagonal*g(j)+e.Above*g(j+1), tolerance)
			assert.InDelta(t, (at(in, j)-3)*at(in, n+j), at(out, n+j), tolerance)
		}
	}
}
