package gpu

import (
	"fmt"
	"math"
	"strings"

	"github.com/pencilfft/pencil/internal/kernel"
)

// A butterfly writes the Fourier transform of a few values as CUDA with no loops. Values are expressions.
type butterfly struct {
	strings.Builder
	names int
}

// butterflySource returns a Code's function for one radix.
func butterflySource(radix int) string {
	var b butterfly
	values := make([]string, radix)
	for i := range values {
		values[i] = b.let("v[%d]", i)
	}
	for i, result := range b.transform(values) {
		fmt.Fprintf(&b, "v[%d] = %s;\n", i, result)
	}
	return fmt.Sprintf("INLINE static void butterfly(Complex (&v)[%d]) {\n%s}\n", radix, &b.Builder)
}

// let gives an expression a name.
func (b *butterfly) let(format string, args ...any) string {
	b.names++
	fmt.Fprintf(b, "const Complex t%d = %s;\n", b.names, fmt.Sprintf(format, args...))
	return fmt.Sprint("t", b.names)
}

func (b *butterfly) transform(x []string) []string {
	n := len(x)
	if n == 2 {
		return []string{b.let("%s + %s", x[0], x[1]), b.let("%s - %s", x[0], x[1])}
	}
	for _, factor := range []int{4, 2, 3, 5} {
		if n%factor == 0 && n > factor {
			return b.composite(x, factor)
		}
	}
	return b.prime(x)
}

// composite is a step of Cooley and Tukey's.
func (b *butterfly) composite(x []string, factor int) []string {
	n, parts := len(x), make([][]string, factor)
	for i, value := range x {
		parts[i%factor] = append(parts[i%factor], value)
	}
	for j := range parts {
		parts[j] = b.transform(parts[j])
	}
	y := make([]string, n)
	for k := range n / factor {
		var turned []string
		for j := range parts {
			turned = append(turned, b.turn(parts[j][k], j*k, n))
		}
		for j, value := range b.transform(turned) {
			y[k+j*n/factor] = value
		}
	}
	return y
}

// turn multiplies by kernel.Root(k, n).
func (b *butterfly) turn(x string, k, n int) string {
	if 8*k%n != 0 {
		w := kernel.Root(k, n)
		return b.let("%s * Complex{Real(%x), Real(%x)}", x, real(w), imag(w))
	}
	for range 4 * k / n {
		x = b.let("{%s.im, -%[1]s.re}", x)
	}
	if 4*k%n != 0 {
		x = b.let("Complex{%s.re + %[1]s.im, %[1]s.im - %[1]s.re} * Real(%x)", x, math.Sqrt2/2)
	}
	return x
}

// prime takes an odd number of values, whose sums meet the cosines and whose differences the sines.
func (b *butterfly) prime(x []string) []string {
	n := len(x)
	var sums, differences []string
	for j := 1; 2*j < n; j++ {
		sums, differences = append(sums, b.let("%s + %s", x[j], x[n-j])), append(differences, b.let("%s - %s", x[j], x[n-j]))
	}
	y := make([]string, n)
	y[0] = b.let("%s", strings.Join(append(x[:1:1], sums...), " + "))
	for k := 1; 2*k < n; k++ {
		cosines, sines := x[:1:1], []string(nil)
		for j := range sums {
			w := kernel.Root((j+1)*k, n)
			cosines, sines = append(cosines, fmt.Sprintf("%s * Real(%x)", sums[j], real(w))), append(sines, fmt.Sprintf("%s * Real(%x)", differences[j], -imag(w)))
		}
		even, odd := b.let("%s", strings.Join(cosines, " + ")), b.turn(b.let("%s", strings.Join(sines, " + ")), 1, 4)
		y[k], y[n-k] = b.let("%s + %s", even, odd), b.let("%s - %s", even, odd)
	}
	return y
}
