package cuda

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// compiles checks the code that a cache gives for a key, and reports whether it was a miss.
func compiles(t *testing.T, c cache, key ...string) (compiled bool) {
	want := bytes.Repeat(fmt.Appendf(nil, "%q", key), 1000)
	code, err := c.code(key, func() ([]byte, error) {
		compiled = true
		return want, nil
	})
	assert.NoError(t, err)
	assert.Equal(t, want, code)
	return compiled
}

func filesOf(t *testing.T, c cache) []string {
	files, err := filepath.Glob(filepath.Join(string(c), "*"))
	require.NoError(t, err)
	return files
}

func TestCacheTellsKeysApart(t *testing.T) {
	c := cache(filepath.Join(t.TempDir(), "new", "folder"))
	_, err := c.code([]string{"ab"}, func() ([]byte, error) { return []byte("junk"), errors.New("a mistake") })
	assert.Error(t, err)
	for _, miss := range []bool{true, false} {
		for _, key := range [][]string{{"ab"}, {"a", "b"}, {"a b"}, {"ab", ""}} {
			assert.Equal(t, miss, compiles(t, c, key...), key)
		}
	}
}

func TestCacheReplacesDamagedEntries(t *testing.T) {
	c, elsewhere := cache(t.TempDir()), cache(t.TempDir())
	compiles(t, c, "one")
	compiles(t, elsewhere, "another")
	path := filesOf(t, c)[0]
	entry, err := os.ReadFile(path)
	require.NoError(t, err)
	misplaced, err := os.ReadFile(filesOf(t, elsewhere)[0])
	require.NoError(t, err)
	flipped := bytes.Clone(entry)
	flipped[len(flipped)/2] ^= 1
	for _, damaged := range [][]byte{nil, entry[:10], entry[:32], entry[:len(entry)-1], flipped, misplaced} {
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		assert.True(t, compiles(t, c, "one"))
		assert.False(t, compiles(t, c, "one"))
	}
	require.NoError(t, errors.Join(os.Remove(path), os.Mkdir(path, 0o700)))
	assert.True(t, compiles(t, c, "one"))
	assert.Len(t, filesOf(t, c), 1, "a draft is left")
}

func TestCacheThatCannotBeWritten(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for _, setting := range []string{filepath.Join(file, "folder"), "off"} {
		t.Setenv("PENCIL_GPU_CACHE", setting)
		assert.True(t, compiles(t, userCache(), "one"))
		assert.True(t, compiles(t, userCache(), "one"))
	}
}

// A cache has no state but its files, so goroutines meet there as processes do.
func TestCacheIsShared(t *testing.T) {
	c := cache(t.TempDir())
	var users sync.WaitGroup
	for range 8 {
		users.Go(func() {
			for i := range 20 {
				compiles(t, c, fmt.Sprint(i))
			}
		})
	}
	users.Wait()
	assert.Len(t, filesOf(t, c), 20)
}

func TestFullCacheDropsOnlyItsOwnOldEntries(t *testing.T) {
	c := cache(t.TempDir())
	compiles(t, c, "recent")
	foreign := filepath.Join(string(c), "notes.kernel")
	require.NoError(t, errors.Join(os.WriteFile(foreign, nil, 0o600), os.Chtimes(foreign, time.Time{}, time.Unix(1, 0))))
	for i := range mostEntries - 1 {
		require.NoError(t, os.Link(foreign, filepath.Join(string(c), fmt.Sprintf("%s%04x.kernel", strings.Repeat("f", 60), i))))
	}
	assert.True(t, compiles(t, c, "new"))
	assert.False(t, compiles(t, c, "recent"))
	assert.Len(t, filesOf(t, c), mostEntries/2+2)
	assert.FileExists(t, foreign)
}
