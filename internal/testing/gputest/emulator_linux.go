//go:build amd64 || arm64

package gputest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pencilfft/pencil/internal/device/cuda"
)

// An emulator is a card made of host memory. Its streams are as late as CUDA
// permits: work runs only when the host waits for it, or for work that is ordered
// after it. So a missing event gives wrong data in every run, and not by chance.
// Fresh memory holds NaNs, and freed memory is unmapped.
type emulator struct {
	mu       sync.Mutex
	mappings map[unsafe.Pointer]mapping
	used     int
	handles  uintptr
	streams  map[cuda.Stream]*queue
	events   map[cuda.Event]*mark
	plans    map[cuda.Plan]cuda.FFT
	kernels  sync.Map // from source and name to a func() (cuda.Kernel, error)
}

var emulated cuda.Card = &emulator{
	mappings: map[unsafe.Pointer]mapping{}, streams: map[cuda.Stream]*queue{0: {}},
	events: map[cuda.Event]*mark{}, plans: map[cuda.Plan]cuda.FFT{},
}

const capacity, sharedBytes = 2 << 30, 227 << 10

type mapping struct {
	bytes []byte
	file  int
}

// A queue is a stream's work that has not run.
type queue struct {
	pending []func()
	done    int
}

// A mark is a place in a queue.
type mark struct {
	queue *queue
	count int
	asked bool
}

func (q *queue) end() mark { return mark{queue: q, count: q.done + len(q.pending)} }

func (m mark) reach() {
	for q := m.queue; q != nil && q.done < m.count; q.done++ {
		q.pending[0]()
		q.pending = q.pending[1:]
	}
}

func (e *emulator) lock() (unlock func()) {
	e.mu.Lock()
	return e.mu.Unlock
}

func (e *emulator) Name() string { return "an emulated card" }

func (e *emulator) Ordinal() int { return 0 }

// Limits are those of a card so small that little arrays outgrow its cache.
func (e *emulator) Limits() cuda.Limits {
	return cuda.Limits{Multiprocessors: 1, SharedBytes: sharedBytes, CacheBytes: 512 << 10}
}

func (e *emulator) Bind() {}

func (e *emulator) Reach(int) error { return nil }

func (*emulator) Pin(pages []byte) error {
	poison(unsafe.Pointer(&pages[0]), len(pages))
	return nil
}

func (e *emulator) Alloc(bytes int) (unsafe.Pointer, error) {
	if free, _ := e.Bytes(); bytes > free {
		return nil, errors.New("out of memory")
	}
	file, err := unix.MemfdCreate("emulated card", unix.MFD_CLOEXEC)
	if err == nil {
		err = unix.Ftruncate(file, int64(bytes))
	}
	if err != nil {
		return nil, err
	}
	p, err := e.mapFile(file, bytes)
	if err == nil {
		poison(p, bytes)
	}
	return p, err
}

func poison(p unsafe.Pointer, bytes int) {
	all := unsafe.Slice((*byte)(p), bytes)
	all[0] = 0xff
	for n := 1; n < bytes; n *= 2 {
		copy(all[n:], all[:n])
	}
}

func (e *emulator) mapFile(file, bytes int) (unsafe.Pointer, error) {
	memory, err := unix.Mmap(file, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	defer e.lock()()
	p := unsafe.Pointer(&memory[0])
	e.mappings[p], e.used = mapping{memory, file}, e.used+bytes
	return p, nil
}

func (e *emulator) Free(p unsafe.Pointer) error {
	defer e.lock()()
	m, ok := e.mappings[p]
	if !ok {
		return errors.New("freeing what is not allocated")
	}
	delete(e.mappings, p)
	e.used -= len(m.bytes)
	return errors.Join(unix.Munmap(m.bytes), unix.Close(m.file))
}

func (*emulator) Unpin(unsafe.Pointer) error { return nil }

func (e *emulator) CloseImport(p unsafe.Pointer) error { return e.Free(p) }

func (e *emulator) Bytes() (free, total int) {
	defer e.lock()()
	return capacity - e.used, capacity
}

func (e *emulator) Holds(p unsafe.Pointer) bool {
	defer e.lock()()
	for start, m := range e.mappings {
		if uintptr(p)-uintptr(start) < uintptr(len(m.bytes)) {
			return true
		}
	}
	return false
}

func (e *emulator) Export(p unsafe.Pointer) (cuda.Handle, error) {
	defer e.lock()()
	m := e.mappings[p]
	return cuda.Handle{uint64(os.Getpid()), uint64(m.file), uint64(len(m.bytes))}, nil
}

func (e *emulator) Import(h cuda.Handle) (unsafe.Pointer, error) {
	file, err := unix.Open(fmt.Sprintf("/proc/%d/fd/%d", h[0], h[1]), unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return e.mapFile(file, int(h[2]))
}

func (e *emulator) NewStream() (cuda.Stream, error) {
	defer e.lock()()
	e.handles++
	e.streams[cuda.Stream(e.handles)] = new(queue)
	return cuda.Stream(e.handles), nil
}

// with calls f on a stream's queue, and holds the lock meanwhile.
func (e *emulator) with(s cuda.Stream, f func(*queue)) error {
	defer e.lock()()
	q, ok := e.streams[s]
	if !ok {
		return errors.New("invalid stream")
	}
	f(q)
	return nil
}

func (e *emulator) enqueue(s cuda.Stream, work func()) error {
	return e.with(s, func(q *queue) { q.pending = append(q.pending, work) })
}

func (e *emulator) CloseStream(s cuda.Stream) error {
	return e.with(s, func(q *queue) { q.end().reach(); delete(e.streams, s) })
}

func (e *emulator) Sync(s cuda.Stream) error { return e.with(s, func(q *queue) { q.end().reach() }) }

func (e *emulator) SyncAll() error {
	defer e.lock()()
	for _, q := range e.streams {
		q.end().reach()
	}
	return nil
}

func (e *emulator) NewEvent() (cuda.Event, error) {
	defer e.lock()()
	e.handles++
	e.events[cuda.Event(e.handles)] = new(mark)
	return cuda.Event(e.handles), nil
}

func (e *emulator) RecycleEvent(cuda.Event) {}

func (e *emulator) Record(s cuda.Stream, event cuda.Event) error {
	return e.with(s, func(q *queue) { *e.events[event] = q.end() })
}

func (e *emulator) Await(s cuda.Stream, event cuda.Event) error {
	return e.with(s, func(q *queue) {
		now := *e.events[event]
		q.pending = append(q.pending, now.reach)
	})
}

// Reached says no once, so that callers are seen to come back.
func (e *emulator) Reached(event cuda.Event) (bool, error) {
	defer e.lock()()
	m := e.events[event]
	if !m.asked && m.queue != nil {
		m.asked = true
		return false, nil
	}
	m.reach()
	return true, nil
}

func (e *emulator) Copy(s cuda.Stream, dst, src unsafe.Pointer, bytes int) error {
	return e.enqueue(s, func() { copy(unsafe.Slice((*byte)(dst), bytes), unsafe.Slice((*byte)(src), bytes)) })
}

func (e *emulator) Zero(s cuda.Stream, p unsafe.Pointer, bytes int) error {
	return e.enqueue(s, func() { clear(unsafe.Slice((*byte)(p), bytes)) })
}

func (e *emulator) NewPlan(f cuda.FFT) (cuda.Plan, int, error) {
	if f.Batch < 1 || slices.Min(f.Points) < 2 {
		return 0, 0, fmt.Errorf("cannot plan %+v", f)
	}
	defer e.lock()()
	e.handles++
	e.plans[cuda.Plan(e.handles)] = f
	return cuda.Plan(e.handles), workBytes, nil
}

func (e *emulator) ClosePlan(p cuda.Plan) error {
	defer e.lock()()
	delete(e.plans, p)
	return nil
}

func (e *emulator) Transform(s cuda.Stream, p cuda.Plan, dst, src, work unsafe.Pointer, backward bool) error {
	unlock := e.lock()
	f, ok := e.plans[p]
	unlock()
	if !ok || (uintptr(dst)|uintptr(src))%uintptr(2*f.RealBytes) != 0 || f.Domain != cuda.Complex && dst == src {
		return errors.New("invalid plan or arrays")
	}
	return e.enqueue(s, func() {
		poison(work, workBytes)
		if f.RealBytes == 4 {
			transform[float32](f, dst, src, backward)
		} else {
			transform[float64](f, dst, src, backward)
		}
	})
}
