package kernel

import (
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/internal/memory"
)

// Weights are real numbers for the elements of many lines, which no formula gives. The lines
// are numbered by two indices, since a parameter in single precision could not count them all.
type Weights struct {
	length, inner, realBytes int
	data                     []byte
}

// WeightsBytes returns the size of the weights of so many lines. A vector that starts in the last may end beyond it.
func WeightsBytes(length int, lines [2]int, realBytes int) int {
	return memory.Sum(memory.Product(length*realBytes, lines[0], lines[1]), cacheLine)
}

// NewWeights returns zeros, in the precision of the steps that will use them.
func NewWeights(length int, lines [2]int, realBytes int) (*Weights, error) {
	data, err := memory.Bytes(WeightsBytes(length, lines, realBytes))
	return &Weights{length: length, inner: lines[0], realBytes: realBytes, data: data}, err
}

// Bytes returns the memory that the weights take.
func (w *Weights) Bytes() int { return len(w.data) }

// Data returns that memory.
func (w *Weights) Data() []byte { return w.data }

// Start returns how many weights come before a line's.
func (w *Weights) Start(inner, outer int) int { return w.offset(inner, outer) / w.realBytes }

func (w *Weights) offset(inner, outer int) int {
	return (inner + w.inner*outer) * w.length * w.realBytes
}

// Set gives a line its weights from the first-th on.
func (w *Weights) Set(inner, outer, first int, values []float64) {
	line := unsafe.Pointer(&w.data[w.offset(inner, outer)])
	if w.realBytes == 4 {
		narrow(unsafe.Slice((*float32)(line), w.length)[first:], values)
	} else {
		copy(unsafe.Slice((*float64)(line), w.length)[first:], values)
	}
}

// Weigh multiplies element k of complex lines by the index(k)-th weight of a line of w.
// That line's two indices are the program's next two parameters.
func (b *Builder) Weigh(x Lines, w *Weights, index func(k int) int) Lines {
	inner, outer := b.Parameter(x), b.Parameter(x)
	lanes := b.machine.lanes()
	weights := b.fresh(memory.RoundUp(w.length, lanes) / 2) // two in each row
	users := make([][]int, 2*len(weights))
	for k := range x.Len() {
		users[index(k)] = append(users[index(k)], k)
	}
	return x.each(func(g int, rows []row) []row {
		load := b.begin("")
		load.add(weights, slices.Concat(inner.groups[g], outer.groups[g]))
		load.inGo = func(src, dst []int) func(tileView) { return w.loader(load.machine, src, dst) }

		d, out := b.begin("weighTwo"), b.writable(rows...)
		for i, weight := range weights {
			for turn := range max(len(users[2*i]), len(users[2*i+1])) {
				dst, src := []row{trashRow, trashRow}, []row{zeroRow, zeroRow, weight}
				for half, elements := range users[2*i:][:2] {
					if turn < len(elements) {
						dst[half], src[half] = out[elements[turn]], rows[elements[turn]]
					}
				}
				d.add(dst, src)
			}
		}
		return out
	})
}

// loader returns the step that transposes each lane's line of weights into the rows at dst. The rows at indices name the lines.
func (w *Weights) loader(m Machine, indices, dst []int) func(tileView) {
	var vectors []int
	for _, offset := range dst {
		vectors = append(vectors, offset, offset+m.width())
	}
	load, lines, mover := allRoutines()[m].lines.load, make([]int, m.lanes()), &tile{call: call{columns: 1}}
	return func(t tileView) {
		for lane := range lines {
			lines[lane] = w.offset(int(t.part(indices[0], lane)), int(t.part(indices[1], lane)))
		}
		mover.run(load, t.memory, vectors, unsafe.Pointer(&w.data[0]), lines, len(vectors)/len(lines))
	}
}
