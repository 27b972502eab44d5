package cuda

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// A cache is a folder of compiled kernels, which processes share. It only saves time, so
// every failure to use it counts as a miss. The empty cache keeps nothing.
//
// An entry is a checksum of its name and the code, and then the code.
type cache string

// mostEntries bounds a cache to a few hundred megabytes.
const mostEntries = 4096

// ownFile matches the names of entries and of their drafts.
var ownFile = regexp.MustCompile(`^[0-9a-f]{64}\.kernel[0-9]*$`)

// userCache returns the folder that PENCIL_GPU_CACHE names, or else one in the user's cache folder.
func userCache() cache {
	if folder := os.Getenv("PENCIL_GPU_CACHE"); folder == "off" {
		return ""
	} else if folder != "" {
		return cache(folder)
	}
	folder, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return cache(filepath.Join(folder, "pencil", "kernels"))
}

// code returns what compile has given for a key, and calls it if no entry has that.
func (c cache) code(key []string, compile func() ([]byte, error)) ([]byte, error) {
	if c == "" {
		return compile()
	}
	hash := sha256.Sum256(fmt.Appendf(nil, "%q", key))
	name := hex.EncodeToString(hash[:]) + ".kernel"
	if entry, _ := os.ReadFile(filepath.Join(string(c), name)); len(entry) > sha256.Size {
		if code := entry[sha256.Size:]; bytes.Equal(entry, seal(name, code)) {
			return bytes.Clone(code), nil // aligned, for the driver
		}
	}
	code, err := compile()
	if err == nil {
		c.trim()
		c.store(name, seal(name, code))
	}
	return code, err
}

func seal(name string, code []byte) []byte {
	sum := sha256.Sum256(append([]byte(name), code...))
	return append(sum[:], code...)
}

// store renames a draft, so that no reader finds half an entry. Unlike package atomicfile, it does
// not wait for the disk, and replaces a link in a shared folder without following it.
func (c cache) store(name string, entry []byte) {
	_ = os.MkdirAll(string(c), 0o700) // a failure shows in the next call
	draft, err := os.CreateTemp(string(c), name)
	if err != nil {
		return
	}
	_, err = draft.Write(entry)
	if closing := draft.Close(); err != nil || closing != nil || os.Rename(draft.Name(), filepath.Join(string(c), name)) != nil {
		_ = os.Remove(draft.Name())
	}
}

// trim removes the older half of a full cache.
func (c cache) trim() {
	files, _ := os.ReadDir(string(c))
	if files = slices.DeleteFunc(files, func(f os.DirEntry) bool { return !ownFile.MatchString(f.Name()) }); len(files) < mostEntries {
		return
	}
	written := map[string]time.Time{}
	for _, f := range files {
		if info, err := f.Info(); err == nil {
			written[f.Name()] = info.ModTime()
		}
	}
	slices.SortFunc(files, func(a, b os.DirEntry) int { return written[a.Name()].Compare(written[b.Name()]) })
	for _, f := range files[:len(files)/2] {
		_ = os.Remove(filepath.Join(string(c), f.Name()))
	}
}
