//go:build amd64 || arm64

package pencil_test

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/communicator/proxy"
	"github.com/pencilfft/pencil/internal/dl"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
	"github.com/pencilfft/pencil/shm"
	"github.com/pencilfft/pencil/transpose"
)

// cacheCounts is what testdata/stale_pages.c has seen, by sends, receives, collectives and windows.
type cacheCounts struct {
	watched, stale [4]int64
	registrations  int64
}

func readCache(t require.TestingT) (counts cacheCounts) {
	library, err := dl.Open(os.Getenv("PENCIL_MPI_LIBRARY"), dl.Private)
	require.NoError(t, err)
	dl.Func[func(*cacheCounts)](library.Symbol("stand_in_counts"))(&counts)
	return counts
}

// underCache runs body on two nodes, on the stand-in for an MPI with a registration cache.
// It has proxies, on the hosts' nodes or as if on DPUs, and none of their buffers may be stale.
func underCache(t *testing.T, backends ranktest.Backend, dpus bool, body func(*ranktest.T, *comm.Comm)) {
	ranktest.Each(t, ranktest.Config{Backends: backends, Ranks: 3, Extra: 1}, func(t *testing.T, cfg ranktest.Config) {
		cfg.Env = []string{"OMPI_MCA_osc=sm,ucx", ranktest.Interpose(t, cfg, "testdata/stale_pages.c", "-lucs", "-lucm")}
		cfg.Runner = func(job comm.Config, body func(*comm.Comm) error) error {
			err := proxy.Run(proxy.Config{Ranks: job.Ranks, Proxies: 1, AsIfRemote: dpus}, func(g *communicator.Group) error { return body((*comm.Comm)(g)) })
			assert.Zero(t, readCache(t).stale)
			return err
		}
		ranktest.Run(t, cfg, body)
	})
}

// rounds calls use a few times, with new values, and has Go return its free pages in between.
func rounds(use func(value float64)) {
	for round := range 3 {
		use(float64(round + 1))
		debug.FreeOSMemory()
		debug.FreeOSMemory()
	}
}

func TestNoBufferIsStaleInARegistrationCache(t *testing.T) {
	underCache(t, ranktest.Cluster, false, func(t *ranktest.T, c *comm.Comm) {
		const n = 20_000
		rounds(func(value float64) { useSlices(t, c, value, func() []float64 { return make([]float64, c.Size()*n) }) })
		rounds(func(value float64) {
			var segments []*shm.Segment[float64]
			useSlices(t, c, value, func() []float64 {
				s, err := shm.New[float64](c, c.Size()*n)
				require.NoError(t, err)
				segments = append(segments, s)
				return s.Local()
			})
			for _, s := range segments {
				require.NoError(t, s.Close())
			}
		})
		rounds(func(value float64) {
			mapped, err := unix.Mmap(-1, 0, c.Size()*n*8, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
			require.NoError(t, err)
			mapped[len(mapped)/2] = byte(value)
			require.NoError(t, errors.Join(comm.Bcast(c, mapped, 0), unix.Munmap(mapped)))
		})
		for _, opts := range []transpose.Options{
			{Method: transpose.Alltoallv}, {EqualBlocks: true}, {Method: transpose.Pipelined, Chunks: 2},
			{Method: transpose.Shm}, {Method: transpose.RMA}, {Method: transpose.Offload},
		} {
			rounds(func(value float64) { usePlans(t, c, opts, value) })
		}
		counts := readCache(t)
		assert.NotContains(t, counts.watched, int64(0))
		assert.Zero(t, counts.stale)
	})
}

func TestNoBufferIsStaleOnADPU(t *testing.T) {
	underCache(t, ranktest.MPICHCluster, true, func(t *ranktest.T, c *comm.Comm) {
		rounds(func(value float64) { usePlans(t, c, transpose.Options{Method: transpose.Offload}, value) })
		assert.Positive(t, readCache(t).watched[3])
	})
}

// useSlices gives new slices to every kind of call.
func useSlices(t *ranktest.T, c *comm.Comm, value float64, allocate func() []float64) {
	filled := func() []float64 {
		s := allocate()
		copy(s, slices.Repeat([]float64{value}, len(s)))
		return s
	}
	wait := func(r *comm.Request, err error) error {
		require.NoError(t, err)
		return r.Wait()
	}
	next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	dst := allocate()
	n := len(dst) / c.Size()
	blocks := comm.Blocks{Counts: slices.Repeat([]int{n}, c.Size())}
	require.NoError(t, errors.Join(
		wait(comm.Isendrecv(c, dst, previous, 0, filled(), next, 0)),
		wait(comm.Ibcast(c, filled(), 1)),
		comm.Allreduce(c, allocate(), filled(), comm.Sum),
		comm.Allgather(c, allocate(), filled()[:n]),
		comm.Alltoall(c, allocate(), filled()),
		comm.Alltoallv(c, allocate(), blocks, filled(), blocks)))
	assert.Equal(t, value, dst[n])

	w, err := comm.NewWindow(c, filled())
	require.NoError(t, err)
	require.NoError(t, errors.Join(w.LockAll(),
		w.Get(allocate(), next, 0), wait(w.Rget(allocate(), next, 0)), w.Flush(next),
		w.Put(filled(), next, 0), wait(w.Rput(filled(), next, 0)), w.Flush(next),
		w.Accumulate(filled()[:n], comm.Max, next, 0), w.GetAccumulate(allocate()[:n], filled()[:n], comm.Max, next, 0),
		w.UnlockAll(), w.Close()))
	w, err = comm.NewDynamicWindow[float64](c)
	require.NoError(t, err)
	offset, err := w.Attach(filled())
	require.NoError(t, errors.Join(err, w.Detach(offset), w.Close()))
	w, err = comm.AllocateWindow[float64](c, n)
	require.NoError(t, errors.Join(err, comm.Bcast(c, w.Local(), 0), w.Close()))
}

// usePlans makes, runs and closes transposes, moves of bricks and a transform, on fields of every kind.
func usePlans(t *ranktest.T, c *comm.Comm, opts transpose.Options, value float64) {
	g, err := decomp.New(c, decomp.Config{Size: [3]int{40, 36, 33}, Procs: [2]int{1, c.Size()}})
	require.NoError(t, err)
	defer g.Close()
	field := func(p decomp.Pencil, space decomp.Space) (f *decomp.Field[complex128]) {
		if space == 0 {
			f, err = decomp.Wrap(g, p, make([]complex128, g.Box(p).Len()), [3]int{})
		} else {
			f, err = decomp.NewFieldWith[complex128](g, p, decomp.FieldConfig{Space: space})
		}
		require.NoError(t, err)
		f.Fill(func(int, int, int) complex128 { return complex(value, 0) })
		return f
	}
	yz, err := transpose.New[complex128](g, decomp.Y, decomp.Z, transpose.Config{Options: opts})
	require.NoError(t, err)
	zy, err := transpose.New[complex128](g, decomp.Z, decomp.Y, transpose.Config{Options: opts})
	require.NoError(t, err)
	for _, space := range []decomp.Space{decomp.Heap, decomp.Shared, 0} {
		y, z := field(decomp.Y, space), field(decomp.Z, space)
		require.NoError(t, errors.Join(yz.Do(z, y), zy.Do(y, z), y.Close(), z.Close()))
		debug.FreeOSMemory()
	}
	// A slab of whole planes is contiguous in its brick and in a pencil, so MPI is given both as they are.
	slab := g.Layout().Box(decomp.X, (c.Rank()+1)%c.Size())
	own := []decomp.Brick[complex128]{{Box: slab, Data: make([]complex128, slab.Len())}}
	in, err := transpose.NewFromBricks(g, own, decomp.X, transpose.Config{Options: opts})
	require.NoError(t, err)
	out, err := transpose.NewToBricks(g, decomp.X, own, transpose.Config{Options: opts})
	require.NoError(t, err)
	require.NoError(t, errors.Join(out.Do(own, field(decomp.X, 0)), in.Do(field(decomp.X, 0), own)))
	assert.Equal(t, complex(value, 0), own[0].Data[slab.Len()-1])
	plan, err := fft.New[complex128, complex128](g, fft.Config{Options: opts})
	require.NoError(t, err)
	u, uh := field(decomp.X, decomp.Heap), field(decomp.Z, decomp.Heap)
	require.NoError(t, errors.Join(plan.Forward(uh, u), plan.Backward(u, uh)))
}

// The cache is what makes such a network fast, and the stand-in must be able to see a stale page.
func TestRegistrationsAreKeptAndMemoryIsNot(t *testing.T) {
	ranktest.Each(t, ranktest.Config{Backends: ranktest.MPICH, Ranks: 2}, func(t *testing.T, cfg ranktest.Config) {
		cfg.Env = []string{ranktest.Interpose(t, cfg, "testdata/stale_pages.c", "-lucs", "-lucm")}
		ranktest.Run(t, cfg, func(t *ranktest.T, c *comm.Comm) {
			const n = 1 << 20
			swap := func(dst, src []byte) {
				_, err := comm.Sendrecv(c, dst, 1-c.Rank(), 0, src, 1-c.Rank(), 0)
				require.NoError(t, err)
			}
			s, err := shm.New[byte](c, n)
			require.NoError(t, err)
			heap, before := slices.Repeat([]byte{1}, n), readCache(t)
			for range 50 {
				swap(s.Local(), heap)
			}
			assert.Less(t, readCache(t).registrations-before.registrations, int64(10))

			churn := func(times int) (peak int) {
				for range times {
					swap(make([]byte, 2*n), slices.Repeat([]byte{1}, 2*n))
					g, err := decomp.New(c, decomp.Config{Size: [3]int{64, 64, 64}, Space: decomp.Shared})
					require.NoError(t, err)
					plan, err := fft.New[complex128, complex128](g, fft.Config{Options: transpose.Options{Method: transpose.Alltoallv}})
					require.NoError(t, err)
					u, uh, err := plan.NewFields()
					require.NoError(t, err)
					require.NoError(t, errors.Join(plan.Forward(uh, u), g.Close()))
					peak = max(peak, residentBytes(t))
				}
				return peak
			}
			early := churn(20)
			assert.Less(t, churn(100), early+32<<20, "each turn allocates some 12 MiB")
			require.Zero(t, readCache(t).stale)

			swap(s.Local(), heap)
			require.NoError(t, unix.Madvise(heap, unix.MADV_DONTNEED))
			swap(s.Local(), heap)
			assert.Equal(t, [4]int64{1, 0, 0, 0}, readCache(t).stale)
		})
	})
}

func residentBytes(t *ranktest.T) int {
	text, err := os.ReadFile("/proc/self/statm")
	require.NoError(t, err)
	var size, resident int
	_, err = fmt.Sscan(string(text), &size, &resident)
	require.NoError(t, err)
	return resident * os.Getpagesize()
}
