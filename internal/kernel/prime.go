package kernel

import "math/cmplx"

// prime transforms lists whose length is a prime with no butterfly, as a
// convolution that smooth lengths can do.
func (b *Builder) prime(batch [][]row) [][]row {
	if primes, _ := largePrimes(len(batch[0]) - 1); len(primes) == 0 {
		return b.rader(batch)
	}
	return b.bluestein(batch)
}

// rader orders the indices 1 to p-1 as powers of a generator, which makes the
// transform a cyclic convolution of length p-1.
func (b *Builder) rader(batch [][]row) [][]row {
	p := len(batch[0])
	powers := generatorPowers(p)
	inversePower := func(q int) int { return powers[(p-1-q)%(p-1)] }
	response := spectrum(p-1, func(q int) complex128 { return Root(inversePower(q), p) })

	rest := make([][]row, len(batch))
	for i, rows := range batch {
		rest[i] = pick(rows, p-1, func(q int) int { return powers[q] })
	}
	rest = b.ffts(rest)

	// The rest's sum completes output 0, and input 0 reaches every other
	// output through the convolution's mean.
	out, means := make([][]row, len(batch)), make([][]row, len(batch))
	d := b.begin("mix")
	for i, rows := range batch {
		pair := []row{rows[0], rest[i][0]}
		pair = d.add(b.writable(pair...), pair, parts(1, 1, 1, complex(-1/float64(p-1), 0))...)
		out[i] = append(make([]row, 0, p), pair[0])[:p]
		means[i], rest[i] = pair[1:], rest[i][1:]
	}
	for i, rows := range b.multiply(rest, func(_, k int) complex128 { return response[k+1] }) {
		rest[i] = append(means[i], rows...)
	}
	for i, rows := range b.ffts(rest) {
		for q, r := range negated(rows) {
			out[i][inversePower(q)] = r
		}
	}
	return out
}

// generatorPowers returns g⁰ to g^(p-2) modulo p, for the least g whose powers
// are all different.
func generatorPowers(p int) []int {
	for g := 2; ; g++ {
		powers := []int{1}
		for x := g; x != 1; x = x * g % p {
			powers = append(powers, x)
		}
		if len(powers) == p-1 {
			return powers
		}
	}
}

// bluestein writes jk as (j² + k² - (k-j)²)/2, which makes the transform a
// convolution with a chirp that can be padded to any length from 2n-1.
func (b *Builder) bluestein(batch [][]row) [][]row {
	n := len(batch[0])
	m := QuickLength(2*n - 1)
	chirp := func(_, j int) complex128 { return Root(j*j, 2*n) }
	response := spectrum(m, func(j int) complex128 {
		if j = min(j, m-j); j < n {
			return cmplx.Conj(chirp(0, j))
		}
		return 0
	})
	batch = b.multiply(batch, chirp)
	for i, rows := range batch {
		batch[i] = padded(rows, m)
	}
	batch = b.ffts(b.multiply(b.ffts(batch), func(_, k int) complex128 { return response[k] }))
	for i, rows := range batch {
		batch[i] = negated(rows)[:n]
	}
	return b.multiply(batch, chirp)
}

// QuickLength returns the length from n up whose transform costs least.
func QuickLength(n int) int {
	best, least := 0, 0
	for five := 1; five <= 25; five *= 5 {
		for odd := five; odd <= 9*five; odd *= 3 {
			m := odd
			for m < n {
				m *= 2
			}
			if c := m * cost(stages(m)); best == 0 || c < least {
				best, least = m, c
			}
		}
	}
	return best
}
