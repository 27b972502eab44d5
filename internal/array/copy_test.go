package array

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/internal/memory"
)

// gaps place a block in an array: bytes before it, after each row and after each plane.
type gaps struct{ lead, row, plane int }

// An array holds a block, with random guard bytes all round it.
type array struct {
	data              []byte
	first, row, plane int
	extent
}

func newArray(tb testing.TB, noise *rand.ChaCha8, s extent, g gaps) array {
	const guard = 128
	a := array{first: guard + g.lead, row: s.Bytes + g.row, extent: s}
	a.plane = a.row*s.Rows + g.plane
	var err error
	a.data, err = memory.Bytes(a.first + a.plane*s.Planes + guard)
	require.NoError(tb, err)
	_, _ = noise.Read(a.data)
	return a
}

func (a array) view() View {
	return View{Box{Hi: [3]int{a.Bytes, a.Rows, a.Planes}}, unsafe.Pointer(&a.data[a.first]), [3]int{1, a.row, a.plane}, 0}
}

func checkCopy(t *testing.T, noise *rand.ChaCha8, s extent, to, from gaps, workers int) {
	for _, stores := range []Stores{Cached, Streaming} {
		dst, src := newArray(t, noise, s, to), newArray(t, noise, s, from)
		want := bytes.Clone(dst.data)
		for k := range s.Planes {
			for j := range s.Rows {
				copy(want[dst.first+j*dst.row+k*dst.plane:][:s.Bytes], src.data[src.first+j*src.row+k*src.plane:])
			}
		}
		for worker := range workers {
			CopyShare(dst.view(), src.view(), stores, worker, workers)
		}
		require.True(t, bytes.Equal(want, dst.data), "%+v to %+v from %+v, stores %d, %d workers", s, to, from, stores, workers)
	}
}

func TestEveryShortRowAtEveryAlignment(t *testing.T) {
	noise := rand.NewChaCha8([32]byte{1})
	for length := range 200 {
		for lead := range cacheLine {
			checkCopy(t, noise, extent{length, 3, 2}, gaps{lead, 5, 7}, gaps{3, 8, 0}, 1)
		}
	}
}

func TestPackingWordsAtEveryAlignment(t *testing.T) {
	noise := rand.NewChaCha8([32]byte{2})
	for length := 4; length <= 200; length += 4 {
		for lead := 0; lead < cacheLine; lead += 4 {
			checkCopy(t, noise, extent{length, 2100/length + 1, 2}, gaps{lead, 0, 0}, gaps{1, 12, 8}, 1)
		}
	}
}

func TestRandomBlocks(t *testing.T) {
	noise := rand.NewChaCha8([32]byte{3})
	random := rand.New(noise)
	for range 1000 {
		unit := 1 << random.IntN(5)
		gap := func() int { return random.IntN(2) * unit * random.IntN(20) }
		s := extent{unit * random.IntN(1<<random.IntN(11)), 0, random.IntN(5)}
		s.Rows = random.IntN(min(300, 40000/(s.Bytes+1)+2))
		checkCopy(t, noise, s, gaps{gap(), gap(), gap()}, gaps{gap(), gap(), gap()}, 1+random.IntN(5))
	}
}

func TestRowsOfMegabytes(t *testing.T) {
	noise := rand.NewChaCha8([32]byte{4})
	checkCopy(t, noise, extent{2<<20 + 13, 2, 1}, gaps{9, 3, 0}, gaps{2, 0, 0}, 1)
	checkCopy(t, noise, extent{4096, 200, 3}, gaps{}, gaps{}, 3)
}

func TestContiguous(t *testing.T) {
	for view, want := range map[[2][3]int]bool{ // the size and the strides
		{{2, 3, 2}, {8, 16, 48}}: true, {{2, 3, 2}, {8, 24, 72}}: false, {{2, 3, 2}, {8, 16, 64}}: false,
		{{2, 3, 1}, {8, 16, 64}}: true, {{2, 1, 2}, {8, 99, 16}}: true,
	} {
		assert.Equal(t, want, View{Box: Box{Hi: view[0]}, Stride: view[1]}.Contiguous(), view)
	}
}

func TestCopyAllocatesNothing(t *testing.T) {
	s, noise := extent{200, 40, 3}, rand.NewChaCha8([32]byte{})
	dst, src := newArray(t, noise, s, gaps{row: 8}).view(), newArray(t, noise, s, gaps{}).view()
	assert.Zero(t, testing.AllocsPerRun(5, func() { Copy(dst, src, Streaming) }))
}

// BenchmarkCopy moves 64 MiB between every other row of one array and a packed one.
func BenchmarkCopy(b *testing.B) {
	const total = 64 << 20
	noise := rand.NewChaCha8([32]byte{})
	whole := extent{2 * total, 1, 1}
	wide, narrow := newArray(b, noise, whole, gaps{}).view(), newArray(b, noise, whole, gaps{}).view()
	run := func(name string, dst, src View) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(src.Bytes()))
			for b.Loop() {
				Copy(dst, src, Auto)
			}
		})
	}
	for _, length := range []int{8, 64, 256, 1024, 1032, 4096, 65536, total} {
		packed := Dense(Box{Hi: [3]int{length, total / length, 1}}, 1, narrow.Data)
		gapped := View{packed.Box, wide.Data, [3]int{1, 2 * length}, 0}
		run(fmt.Sprint("pack/", length), packed, gapped)
		run(fmt.Sprint("unpack/", length), gapped, packed)
	}
}

// The parts have any lengths and alignments, and each a pitch of its own, with bytes to keep between its rows.
func TestSplitShare(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for draw := range 60 {
		rows, planes, workers := 1+random.IntN(20), 1+random.IntN(3), 1+draw%3
		const row = 4096
		source := make([]byte, row*rows*planes)
		for i := range source {
			source[i] = byte(i%251 + 1)
		}
		src := View{Box: Box{Hi: [3]int{row, rows, planes}}, Data: unsafe.Pointer(&source[0]), Stride: [3]int{1, row, row * rows}}
		var copies [][2]View
		var got, want [][]byte
		parts, longest := 2+draw%5, 600
		if draw%2 == 1 {
			parts, longest = 8+draw%9, 250
		}
		for box := (Box{Hi: [3]int{random.IntN(9), rows, planes}}); len(copies) < parts; {
			box.Lo[0], box.Hi[0] = box.Hi[0], box.Hi[0]+1+random.IntN(longest)
			width, skip := box.Hi[0]-box.Lo[0], random.IntN(70)
			pitch := width + random.IntN(3)
			dst, right := make([]byte, skip+pitch*rows*planes+9), make([]byte, skip+pitch*rows*planes+9)
			for n := range rows * planes {
				copy(right[skip+n*pitch:][:width], source[n*row+box.Lo[0]:])
			}
			copies = append(copies, [2]View{{Box: box, Data: unsafe.Pointer(&dst[skip]), Stride: [3]int{1, pitch, pitch * rows}}, src.Part(box, 0)})
			got, want = append(got, dst), append(want, right)
		}
		for worker := range workers {
			SplitShare(copies, Streaming, worker, workers)
		}
		require.Equal(t, want, got)
	}
}

// Two bands at once, each a range of rows that starts and ends inside planes. One end of each is a buffer that has only that range.
func TestCopyBands(t *testing.T) {
	noise := rand.NewChaCha8([32]byte{5})
	random := rand.New(noise)
	for draw := range 200 {
		var bands [2]Band
		var got, want [][]byte
		for n := range 1 + draw%2 {
			b, planes, longest := &bands[n], 1+random.IntN(4), []int{40, 700, 700, 20000}[random.IntN(4)]
			b.PlaneRows = 1 + random.IntN(7)
			b.First = random.IntN(b.PlaneRows * planes)
			b.End = b.First + random.IntN(b.PlaneRows*planes-b.First+1)
			for range 1 + random.IntN(4) {
				size := 1 + random.IntN(longest)
				whole := newArray(t, noise, extent{size, b.PlaneRows, planes}, gaps{random.IntN(64), random.IntN(3), random.IntN(3)})
				buffer := newArray(t, noise, extent{size, b.End - b.First, 1}, gaps{lead: random.IntN(64)})
				arrays := [2]array{whole, buffer}
				ends := [2]Rows{{whole.view().Data, 0, whole.row, whole.plane}, {buffer.view().Data, -b.First * size, size, b.PlaneRows * size}}
				dst := random.IntN(2)
				right := bytes.Clone(arrays[dst].data)
				for row := b.First; row < b.End; row++ {
					at := [2]int{whole.first + row%b.PlaneRows*whole.row + row/b.PlaneRows*whole.plane, buffer.first + (row-b.First)*size}
					copy(right[at[dst]:][:size], arrays[1-dst].data[at[1-dst]:])
				}
				b.Parts = append(b.Parts, Part{ends[dst], ends[1-dst], size, Cached + Stores(random.IntN(2))})
				got, want = append(got, arrays[dst].data), append(want, right)
			}
		}
		for worker := range 1 + draw%3 {
			CopyBands(bands[0], bands[1], worker, 1+draw%3)
		}
		require.True(t, slices.EqualFunc(want, got, bytes.Equal), "draw %d", draw)
	}
}
