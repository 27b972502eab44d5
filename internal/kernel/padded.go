package kernel

// forwardPadded is Forward for an axis with Zeros.
func (b *Builder) forwardPadded(a Axis, points Lines, scale float64) Lines {
	return b.forward(a, points.each(func(_ int, rows []row) []row { return padded(rows, a.Points) }), scale)
}

// backwardPadded is Backward for an axis with Zeros.
func (b *Builder) backwardPadded(a Axis, modes Lines, scale float64) Lines {
	return b.backward(a, modes, scale).each(func(_ int, rows []row) []row { return rows[:a.Points-a.Zeros] })
}
