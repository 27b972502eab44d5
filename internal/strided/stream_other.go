package strided

func (b *block) stream() { b.copy() }
