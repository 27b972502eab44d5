// Package atomicfile replaces a file all at once. The new contents go to a
// draft beside it, which several processes may open by name and fill, and
// which then takes the file's place.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	draftSuffix = ".partial"
	tokenLength = 12  // random characters in a draft's name
	maxStem     = 200 // of the target's name in the draft's: names end at 255 bytes
	maxLinks    = 40
)

// A Draft is the next version of a file. One goroutine uses it at a time.
type Draft struct {
	file   *os.File
	target string
	old    fs.FileInfo // nil when the target is new
}

// Create starts a draft of size bytes for path, or for the file that path
// links to. It first removes the drafts of that file that dead processes left.
func Create(path string, size int64) (*Draft, error) {
	target, err := followLinks(path)
	if err != nil {
		return nil, err
	}
	old, err := replaceable(target)
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm() | 0o600 // no more public than what it replaces
	}

	dir, name := filepath.Split(target)
	prefix := "." + strings.ToValidUTF8(name[:min(len(name), maxStem)], "") + "."
	removeAbandoned(dir, prefix)
	file, err := os.OpenFile(dir+prefix+rand.Text()[:tokenLength]+draftSuffix, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, fmt.Errorf("cannot create a file in the directory %s: %w", filepath.Dir(target), errors.Unwrap(err))
	}
	claim(file)

	d := &Draft{file: file, target: target, old: old}
	if err := file.Truncate(size); err != nil {
		d.Discard()
		return nil, err
	}
	return d, nil
}

// WriteFile replaces the contents of path with data.
func WriteFile(path string, data []byte) error {
	d, err := Create(path, int64(len(data)))
	if err != nil {
		return err
	}
	defer d.Discard()
	if _, err := d.file.Write(data); err != nil {
		return err
	}
	return d.Commit()
}

// Name returns the path by which writers open the draft. It is never used
// twice, so a process that can open it sees the creator's file system.
func (d *Draft) Name() string { return d.file.Name() }

// Commit puts the draft in the target's place, with the target's permissions.
// Other writers must have synced and closed it.
func (d *Draft) Commit() error {
	if d.old != nil {
		// File systems without owners or modes refuse these, and lose nothing.
		inheritOwner(d.file, d.old)
		_ = d.file.Chmod(d.old.Mode().Perm())
	}
	if err := d.file.Sync(); err != nil {
		return err
	}
	return closeAndRename(d.file, d.target)
}

// Discard removes the draft. After a successful Commit it does nothing.
func (d *Draft) Discard() {
	_ = d.file.Close()
	_ = os.Remove(d.Name())
}

// followLinks returns the file that path finally names, which need not exist.
// Paths are joined without cleaning, since "link/.." is not ".".
func followLinks(path string) (string, error) {
	for range maxLinks {
		next, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // not a link; any other fault shows when it is opened
		}
		if !filepath.IsAbs(next) {
			dir, _ := filepath.Split(path)
			next = dir + next
		}
		path = next
	}
	return "", errors.New("too many levels of symbolic links")
}

// replaceable describes the file at target, or returns nil if there is none.
// A rename would replace a device or a read-only file, so it refuses those.
func replaceable(target string) (fs.FileInfo, error) {
	info, err := os.Stat(target)
	switch {
	case target == "":
		return nil, errors.New("the file name is empty")
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a directory; name a file in it")
	case !info.Mode().IsRegular():
		return nil, errors.New("it is a device, pipe or socket; name a regular file")
	}
	file, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	return info, file.Close()
}

// removeAbandoned frees the space that killed writers left. It skips empty
// drafts, because a live one is empty until its creator has claimed it.
func removeAbandoned(dir, prefix string) {
	entries, _ := os.ReadDir(dir + ".")
	for _, e := range entries {
		rest, hasPrefix := strings.CutPrefix(e.Name(), prefix)
		token, hasSuffix := strings.CutSuffix(rest, draftSuffix)
		if !hasPrefix || !hasSuffix || len(token) != tokenLength || token != strings.ToUpper(token) {
			continue
		}
		if info, err := e.Info(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			removeUnclaimed(dir + e.Name())
		}
	}
}
