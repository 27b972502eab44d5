package pencil_test

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/pencilfft/pencil/"

// layers lists every package, lowest first. One may import only from earlier rows.
var layers = [][]string{
	{"internal/memory", "internal/dl", "internal/number"},
	{"internal/memory/cleanup", "internal/device/cuda", "internal/enum", "internal/format/atomicfile", "internal/format/filetype", "internal/format/hdf5", "internal/format/npy", "internal/format/records", "internal/kernel", "internal/tool/launch", "internal/communicator/mpi", "internal/communicator/request", "internal/team"},
	{"internal/communicator", "internal/sharedmem/region", "internal/kernel/scheme", "internal/array"},
	{"comm"},
	{"internal/sharedmem"},
	{"shm", "internal/device", "internal/communicator/proxy"},
	{"internal/array/guard"},
	{"gpu", "offload", "internal/array/backing"},
	{"internal/array/elementwise"},
	{"decomp"},
	{"internal/array/access"},
	{"internal/exchange"},
	{"transpose", "internal/kernel/pass", "internal/schedule"},
	{"internal/schedule/buffers"},
	{"fieldio", "halo", "internal/schedule/cpu", "internal/schedule/gpu", "internal/schedule/gpu/stepwise"},
	{"internal/schedule/queue"},
	{"compact", "fft"},
	{"poisson", "internal/tool/kinds"},
	{"navier", "internal/testing/known"},
	{"bench", "internal/tool/stress", "examples/internal/flow"},
	{"internal/tool/model", "internal/tool/scaling"},
	{"internal/tool/report"},
	{"bench/peers", "bindings/libpencil", "bindings/tests", "cmd/pencil", "examples"},
	{"internal/testing/ranktest"},
	{"internal/testing/gputest", "internal/testing/schemetest", "internal/testing/transposetest"},
}

func layerOf(pkg string) int {
	if strings.HasPrefix(pkg, "examples/") && !strings.HasPrefix(pkg, "examples/internal/") {
		pkg = "examples"
	}
	return slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, pkg) })
}

func TestLayers(t *testing.T) {
	withCgo := build.Default // for the imports of bindings
	withCgo.CgoEnabled = true
	checked := 0
	require.NoError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || path == "." {
			return err
		}
		if name := entry.Name(); name[0] == '.' || name == "testdata" || name == "generator" {
			return filepath.SkipDir
		}
		files, _ := filepath.Glob(filepath.Join(path, "*.go"))
		if len(files) == 0 {
			return nil
		}
		pkg, err := withCgo.ImportDir(path, 0)
		require.NoError(t, err)
		path = filepath.ToSlash(path)
		require.NotEqual(t, -1, layerOf(path), "%s needs a layer", path)
		for _, imported := range pkg.Imports {
			if imported, ours := strings.CutPrefix(imported, module); ours {
				checked++
				assert.Less(t, layerOf(imported), layerOf(path), "%s imports %s", path, imported)
				publicOnly := strings.HasPrefix(path, "examples/") || strings.HasPrefix(path, "bindings/")
				assert.False(t, publicOnly && strings.HasPrefix(imported, "internal/"), "%s imports %s", path, imported)
			}
		}
		return nil
	}))
	assert.Greater(t, checked, len(layers))
}
