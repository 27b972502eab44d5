package fieldio

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/format/filetype"
	"github.com/pencilfft/pencil/internal/format/npy"
)

// Read fills f, but not its ghosts, from a raw or Fortran sequential file of f's size and
// type, from a NumPy file if path ends in .npy, or from an HDF5 dataset such as
// u.h5:/group/name, whose name may be left out if only one fits. The last two may hold
// any type of number, in either byte order, and may be real where f is complex.
//
// If the file's size or type does not fit, f is left as it was. A number too large
// for f's precision is an error too.
func Read[T decomp.Elem](f *decomp.Field[T], path string) error { return ReadWith(f, path, Config{}) }

// ReadWith is [Read] for a file that holds part of a field, several components, or another precision.
func ReadWith[T decomp.Elem](f *decomp.Field[T], path string, cfg Config) error {
	g, err := gridOf(f)
	if err != nil {
		return failure("read", path, err)
	}
	return ReadItems(g, path, FieldWith(f, cfg))
}

// ReadItems reads a file that holds exactly these items, as [WriteItems] saves
// them or as Fortran's sequential records. If its length does not fit, the items are left as they were.
func ReadItems(g *decomp.Grid, path string, items ...Item) error { return read(g, path, items, false) }

// PeekItems is [ReadItems] for the first items of a file that may hold more.
// Use it to check a format version, or sizes, before reading the rest. It takes
// the file as raw, so any record markers count as items.
func PeekItems(g *decomp.Grid, path string, items ...Item) error { return read(g, path, items, true) }

func read(g *decomp.Grid, path string, items []Item, allowMore bool) error {
	c, err := begin("read", g, path, items)
	if err != nil {
		return err
	}
	from := splitForReading(path)
	file, length, err := openRegular(from.file)
	if err == nil {
		defer file.Close() //nolint:errcheck // only read
	}
	if err := c.agreeOpened(err); err != nil {
		return err
	}
	isDataset := c.contents.isOneField() && from.isDataset(file, length == c.contents.end())
	if err := c.agree(nil,
		communicator.Setting{Name: "the length of " + path, Value: length},
		communicator.Setting{Name: "whether it is HDF5", Value: isDataset},
	); err != nil {
		return err
	}

	switch rawFits := length == c.contents.end() || allowMore && length > c.contents.end(); {
	case isDataset:
		return c.readDataset(file, length, from)
	case isNumPy(path):
		field := &c.contents[0]
		field.encoding, err = numPyEncoding(file, length, field.wanted())
		err = cmp.Or(checkNotForeign(file, path, err == nil), err)
	case rawFits:
		err = c.contents.checkRaw(file, from.file, length)
	default:
		return c.readRecords(file, from.file, length)
	}
	if err := c.agree(err); err != nil {
		return err
	}
	return c.agree(c.contents.read(file))
}

func (c contents) read(file io.ReaderAt) (err error) {
	for _, e := range c {
		if e.isField {
			if err = e.read(file, bufferBytes); err == nil {
				err = e.commit()
			}
		} else if _, err = file.ReadAt(e.scalars, e.offset); e.bigEndian {
			swapBytes(e.scalars, e.precision)
		}
		if errors.Is(err, io.EOF) {
			return errors.New("it shrank while it was being read")
		} else if err != nil {
			return withoutPath(err)
		}
	}
	return nil
}

// checkRaw returns an error unless a file that is long enough for c can be taken as raw.
func (c contents) checkRaw(file io.ReaderAt, path string, length int64) error {
	var foreign error
	if length != c.end() {
		// A length that need only be enough says little, so the name may tip the balance.
		format, _ := filetype.OfContents(file, path)
		foreign = checkNotForeign(file, path, format != filetype.OfName(path))
	} else if c[0].isField { // else the caller has a header of its own, which may be any format's
		foreign = cmp.Or(checkNotForeign(file, path, true), c.checkNotRecords(file))
	}
	return cmp.Or(c.checkNeedsNoHeader(file), foreign)
}

// checkNeedsNoHeader refuses what can be read only by a file's own description of its array.
func (c contents) checkNeedsNoHeader(file io.ReaderAt) error {
	if _, _, err := npy.Decode(file); err == nil {
		return errors.New("it is a NumPy file; give it a name that ends in .npy")
	}
	if slices.ContainsFunc(c, func(e entry) bool { return e.component != nil }) {
		return errors.New("only a .npy or HDF5 array has components to pick; a raw file, or one with record markers, does not say its shape")
	}
	return nil
}

// likelyCause guesses why a file has the wrong length.
func (c contents) likelyCause(length int64) string {
	if !c.isOneField() {
		return "list the items as they were written, with the same sizes and types"
	}
	field := c[0]
	var fits []string
	for _, t := range valueTypes {
		switch {
		case length != arrayBytes(t, field.size):
		case t.parts == field.parts:
			fits = append(fits, fmt.Sprintf("%v (read it with precision %d)", t, t.precision))
		default:
			fits = append(fits, fmt.Sprintf("%v (check whether the data is real or complex)", t))
		}
	}
	switch {
	case len(fits) > 0:
		return "that length fits " + strings.Join(fits, " or ")
	}
	return "check the size and the precision"
}
