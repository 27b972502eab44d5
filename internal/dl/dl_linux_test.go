//go:build amd64 || arm64

package dl_test

import (
	"crypto/rand"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/internal/dl"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

// The loader waits at a pipe, as it would at a slow disk, while another goroutine takes the only
// processor. A goroutine that is not tied to its thread then goes on in a different one.
func TestOpenNamesTheCauseAfterAWait(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	path := filepath.Join(t.TempDir(), "libslow.so")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	var done atomic.Bool
	defer done.Store(true)
	go func() {
		for !done.Load() {
			continue
		}
	}()
	for range 5 {
		// A process, because a goroutine may need a new thread, and none starts while the loader works.
		writer := exec.Command("sh", "-c", `sleep 0.03 >"$0"`, path)
		require.NoError(t, writer.Start())
		_, err := dl.Open(path, dl.Private)
		assert.ErrorContains(t, err, path+": file too short")
		require.NoError(t, writer.Wait())
	}
}

func TestModesAndCalls(t *testing.T) {
	path := filepath.Join(t.TempDir(), "libsample.so")
	unique := "sample_" + rand.Text() // a global symbol stays in the process once it has been found
	ranktest.BuildLibrary(t, path, "int "+unique+`;
const char sample_text[] = "pencil";
long sample_apply(long (*f)(long), long x) { return f(x) + 1; }
double sample_half(double x) { return x / 2; }
`)
	_, err := dl.Open(path, dl.Loaded)
	require.Error(t, err)

	library, err := dl.Open(path, dl.Private)
	require.NoError(t, err)
	assert.Zero(t, library.Symbol("sample_absent"))
	assert.Zero(t, dl.Process.Symbol(unique))
	assert.EqualValues(t, 22, dl.Call(library.Symbol("sample_apply"), dl.Callback(func(x int) int { return 3 * x }), 7))
	assert.Equal(t, 1.25, dl.Func[func(float64) float64](library.Symbol("sample_half"))(2.5))
	assert.Equal(t, "pencil", dl.String(dl.Pointer[byte](library.Symbol("sample_text"))))
	assert.Empty(t, dl.String(nil))

	again, err := dl.Open(path, dl.Loaded)
	require.NoError(t, err)
	assert.Equal(t, library, again)
	require.NoError(t, again.Close())
	require.NoError(t, library.Close())
	_, err = dl.Open(path, dl.Loaded)
	require.Error(t, err)

	_, err = dl.Open(path, dl.Global)
	require.NoError(t, err)
	assert.NotZero(t, dl.Process.Symbol(unique))
}

func TestNowFindsAMissingFunction(t *testing.T) {
	path := filepath.Join(t.TempDir(), "libneedy.so")
	ranktest.BuildLibrary(t, path, "int sample_missing(void);\nint sample_needy(void) { return sample_missing(); }\n")
	_, err := dl.Open(path, dl.Now)
	assert.ErrorContains(t, err, "sample_missing")
	library, err := dl.Open(path, dl.Private)
	require.NoError(t, err)
	require.NoError(t, library.Close())
}
