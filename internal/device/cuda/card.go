package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/pencilfft/pencil/internal/dl"
)

var driver = &library{
	title: "the CUDA driver", files: []file{{name: "libcuda.so.1"}},
	remedy: "install NVIDIA's driver, or keep the data in host memory",
}

var (
	cuInit                   = driver.declare("cuInit")
	cuDriverGetVersion       = driver.declare("cuDriverGetVersion")
	cuGetErrorString         = driver.declare("cuGetErrorString")
	cuDeviceGetCount         = driver.declare("cuDeviceGetCount")
	cuDeviceGet              = driver.declare("cuDeviceGet")
	cuDeviceGetName          = driver.declare("cuDeviceGetName")
	cuDeviceGetAttribute     = driver.declare("cuDeviceGetAttribute")
	cuDevicePrimaryCtxRetain = driver.declare("cuDevicePrimaryCtxRetain")
	cuCtxSetCurrent          = driver.declare("cuCtxSetCurrent")
	cuCtxEnablePeerAccess    = driver.declare("cuCtxEnablePeerAccess")
)

// Constants of cuda.h.
const (
	errorNoDevice       = 100
	errorNotReady       = 600
	errorPeerEnabled    = 704
	attributeProcessors = 16
	attributeCacheBytes = 38
	attributeMajor      = 75
	attributeMinor      = 76
	attributeMaxShared  = 97
)

func init() {
	driver.explain = func(code int) string {
		f := newFrame()
		defer f.free()
		if f.status(cuGetErrorString, uintptr(code), f.word(0)) != 0 {
			return fmt.Sprint("error ", code)
		}
		return dl.String((*byte)(f.pointer()))
	}
}

// A card works in a device's primary context, which it shares with the CUDA runtime.
type card struct {
	name         string
	ordinal      int
	architecture int // 90 for compute capability 9.0
	limits       Limits
	context      uintptr

	mu      sync.Mutex
	events  []Event            // spare
	plans   map[Plan]*function // what runs each
	pinned  sync.Map           // has the start of each pinned array as a key
	kernels sync.Map           // from source and name to a func() (Kernel, error)
}

// cards opens each card when it is first asked for.
var cards = sync.OnceValues(func() ([]func() (*card, error), error) {
	if err := driver.load(); err != nil {
		return nil, err
	}
	f := newFrame()
	defer f.free()
	if code := f.status(cuInit, 0); code != 0 && code != errorNoDevice {
		return nil, fmt.Errorf("the CUDA driver does not start (%w); see whether nvidia-smi works", failure{cuInit, code})
	}
	if f.status(cuDeviceGetCount, f.word(0)) != 0 || f.words[0] == 0 {
		return nil, errors.New("the CUDA driver finds no card; check nvidia-smi and CUDA_VISIBLE_DEVICES")
	}
	all := make([]func() (*card, error), f.words[0])
	for ordinal := range all {
		all[ordinal] = sync.OnceValues(func() (*card, error) { return openCard(ordinal) })
	}
	return all, nil
})

// Count returns the number of cards, or why there are none.
func Count() (int, error) {
	all, err := cards()
	return len(all), err
}

// Open returns the n-th card, counting round the cards as often as it takes.
func Open(n int) (Card, error) {
	all, err := cards()
	if err != nil {
		return nil, err
	}
	c, err := all[n%len(all)]()
	if err != nil {
		return nil, fmt.Errorf("cannot open card %d: %w", n%len(all), err)
	}
	return c, nil
}

func openCard(ordinal int) (*card, error) {
	f := newFrame()
	defer f.free()
	if err := f.call(cuDeviceGet, f.word(0), uintptr(ordinal)); err != nil {
		return nil, err
	}
	device, name := f.words[0], make([]byte, 256)
	err := cmp.Or(
		f.call(cuDeviceGetName, pin(f, name), uintptr(len(name)-1), device),
		f.call(cuDeviceGetAttribute, f.word(1), attributeMajor, device),
		f.call(cuDeviceGetAttribute, f.word(2), attributeMinor, device),
		f.call(cuDeviceGetAttribute, f.word(3), attributeMaxShared, device),
		f.call(cuDeviceGetAttribute, f.word(5), attributeProcessors, device),
		f.call(cuDeviceGetAttribute, f.word(6), attributeCacheBytes, device),
		f.call(cuDevicePrimaryCtxRetain, f.word(4), device))
	return &card{
		name: dl.String(&name[0]), ordinal: ordinal,
		architecture: int(10*f.words[1] + f.words[2]), context: f.words[4],
		limits: Limits{Multiprocessors: int(f.words[5]), SharedBytes: int(f.words[3]), CacheBytes: int(f.words[6])},
		plans:  map[Plan]*function{},
	}, err
}

// enter ties the goroutine to its thread, and the thread to the card, until leave.
func (c *card) enter() *frame {
	runtime.LockOSThread()
	f := newFrame()
	f.status(cuCtxSetCurrent, c.context) // a failure shows in the call that follows
	return f
}

func (f *frame) leave() {
	f.free()
	runtime.UnlockOSThread()
}

// call calls a function that has no results.
func (c *card) call(fn *function, args ...uintptr) error {
	f := c.enter()
	defer f.leave()
	return f.call(fn, args...)
}

func (c *card) Name() string { return c.name }

func (c *card) Ordinal() int { return c.ordinal }

func (c *card) Limits() Limits { return c.limits }

func (c *card) Bind() { c.enter().leave() }

func (c *card) Reach(ordinal int) error {
	if ordinal == c.ordinal {
		return nil
	}
	all, _ := cards()
	other, err := all[ordinal]()
	if err != nil {
		return err
	}
	err = c.call(cuCtxEnablePeerAccess, other.context, 0)
	if errors.Is(err, failure{cuCtxEnablePeerAccess, errorPeerEnabled}) {
		return nil
	}
	return err
}
