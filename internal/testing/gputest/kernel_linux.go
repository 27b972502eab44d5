//go:build amd64 || arm64

package gputest

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/dl"
)

//go:embed cuda.inc
var prelude string

// Compile builds the kernel's own source for the host, so tests cover that too.
func (e *emulator) Compile(source, name string) (cuda.Kernel, error) {
	once, _ := e.kernels.LoadOrStore([2]string{source, name}, sync.OnceValues(func() (cuda.Kernel, error) {
		path, err := build(fmt.Sprintf(`#define BARRIERS %t
%s
%s
extern "C" void launchEmulated(const dim3 *shape, const char *values) { emulator::launch([] { emulator::call(%s); }, shape, values); }
`, strings.Contains(source, "__syncthreads"), prelude, source, name))
		if err != nil {
			return 0, fmt.Errorf("the kernel %s does not compile:\n%w", name, err)
		}
		library, err := dl.Open(path, dl.Private|dl.Now)
		if err != nil {
			return 0, err
		}
		entry := library.Symbol("launchEmulated")
		if entry == 0 {
			return 0, fmt.Errorf("%s has no launchEmulated", path)
		}
		return cuda.Kernel(entry), nil
	}))
	return once.(func() (cuda.Kernel, error))()
}

// build returns a shared object from a cache, which the processes of a job share.
func build(source string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "pencil-gputest")
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	folder, err := os.Open(cache)
	if err != nil {
		return "", err
	}
	defer folder.Close() //nolint:errcheck // only locked
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX); err != nil {
		return "", err
	}
	path := filepath.Join(cache, fmt.Sprintf("%.12x-%s.so", sha256.Sum256([]byte(source)), runtime.GOARCH))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	// A misaligned access, which the host would forgive, traps as it does on a card.
	command := exec.Command(compiler, "-std=c++17", "-O1", "-ffp-contract=off", "-fno-strict-aliasing", "-U_FORTIFY_SOURCE",
		"-fsanitize=alignment", "-fsanitize-undefined-trap-on-error", "-shared", "-fPIC", "-o", path+".new", "-x", "c++", "-")
	command.Stdin = strings.NewReader(source)
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, os.Rename(path+".new", path)
}

func (e *emulator) Launch(s cuda.Stream, k cuda.Kernel, shape cuda.Shape, args []byte) error {
	g, b := shape.Grid, shape.Block
	if min(g[0], g[1], g[2], b[0], b[1], b[2]) < 1 || b[0]*b[1]*b[2] > 1024 || max(g[1], g[2]) > 65535 || shape.SharedBytes > sharedBytes || len(args) > 4096 {
		return fmt.Errorf("cannot launch %+v", shape)
	}
	dimensions := []uint32{uint32(g[0]), uint32(g[1]), uint32(g[2]), uint32(b[0]), uint32(b[1]), uint32(b[2]), uint32(shape.SharedBytes)}
	args = slices.Clone(args)
	return e.enqueue(s, func() {
		dl.Call(uintptr(k), uintptr(unsafe.Pointer(&dimensions[0])), uintptr(unsafe.Pointer(unsafe.SliceData(args))))
	})
}
