package pass

import (
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/number"
)

// A group of tiles moves runs of up to longestRun bytes. It takes at most a groupShare-th of what its lines do.
const longestRun, groupShare = 1024, 32

// Short runs stream slowly to rows that are a multiple of slowStride bytes apart.
const slowStride = 2048

// groupBytes bounds a group, to leave room in the cache for the next one's rows.
var groupBytes = ownCache * 3 / 8

// crowded reports whether a line's elements lie so large a power of two apart that they overfill their sets of the core's cache.
func crowded(piece *array.View, axis decomp.Pencil) bool {
	stride := piece.Stride[axis]
	return piece.Size()[axis]*(stride&-stride) > ownCache
}

// tilesAtOnce returns how many tiles a worker along y or z holds. One tile stays in the first
// cache, so it is best unless memory needs longer runs, or a group fetches more cheaply.
func (p *Pass) tilesAtOnce(like *Job) int {
	m, size, tileBytes := p.program.Machine(), p.lines.Size(), p.program.TileBytes()
	src, dst := &like.Arrays[kernel.Source][p.cells[0].pieces[0][0]], &like.Arrays[kernel.Destination][p.cells[0].pieces[1][0]]
	limit := size[p.inner] * size[p.outer] / p.program.Lines() / groupShare
	if most := min(limit, longestRun/m.RowBytes(), groupBytes/tileBytes); most >= kernel.RunTiles && p.program.FetchesCheaply() {
		// A plane needs no long runs, and would rather keep the cache.
		if like.FromPlane && (!like.Stream || dst.Stride[p.axis]%slowStride != 0) {
			most = min(most, max(ownCache/4/tileBytes, kernel.RunTiles))
		}
		if most -= most % kernel.RunTiles; src.Stride[p.outer] == size[p.inner]*src.Stride[p.inner] && dst.Stride[p.outer] == src.Stride[p.outer] {
			return most // one row runs on into the next
		}
		return evenGroups(size[p.inner]/p.program.Lines(), most)
	}
	switch {
	case m.ISA != kernel.AVX2 && m.ISA != kernel.AVX512:
		return 1
	case m.ISA == kernel.AVX2 && like.Several && (p.axis == decomp.Z || size[2] == 1 || like.Stream && p.program.Fused()):
		// Its rows are single cache lines: along z each on a page of its own, and too short to stream.
	case !p.program.Fused():
		return 1
	case like.Several && crowded(src, p.axis) && src.Size()[p.axis]*src.Stride[p.axis] > sharedCache/2:
		// One tile's rows cannot be fetched from memory far enough ahead.
	case !like.Several && (crowded(src, p.axis) || crowded(dst, p.axis)):
	default:
		return 1
	}
	return mostTiles(m, tileBytes, limit)
}

// evenGroups returns the least multiple of kernel.RunTiles that takes a row of tiles in as few groups as the most does.
func evenGroups(width, most int) int {
	groups := max(number.CeilDiv(width, most), 1)
	return memory.RoundUp(max(number.CeilDiv(width, groups), 1), kernel.RunTiles)
}

// mostTiles returns how many tiles, up to a limit, make the longest runs.
func mostTiles(m kernel.Machine, tileBytes, limit int) int {
	tiles := longestRun / m.RowBytes()
	for tiles > 1 && (tiles > limit || tiles*tileBytes > groupBytes) {
		tiles /= 2
	}
	return tiles
}
