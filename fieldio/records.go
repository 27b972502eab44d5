package fieldio

import (
	"cmp"
	"fmt"
	"io"

	"github.com/pencilfft/pencil/internal/format/records"
)

// readRecords reads a file whose length is not that of raw items, if Fortran's record markers are why.
func (c *call) readRecords(file io.ReaderAt, path string, length int64) error {
	layout, err := fromRoot(c, func() (records.Layout, error) { return c.contents.findRecords(file, path, length) })
	if err != nil {
		return err
	}
	for n := range c.contents {
		c.contents[n].bigEndian = layout.BigEndian
	}
	return c.agree(c.contents.read(layout.Data(file)))
}

// findRecords returns the records that hold c, or else the likeliest reason for the file's length.
func (c contents) findRecords(file io.ReaderAt, path string, length int64) (records.Layout, error) {
	layout, broken := records.Scan(file, length, c[0].length, c[0].planeBytes())
	if len(layout.Runs) == 0 {
		wrongLength := fmt.Errorf("it has %d bytes, but %d are expected for %v", length, c.end(), c)
		cause := c.likelyCause(length)
		if broken != nil {
			cause = fmt.Sprint("it starts with Fortran's record markers, but ", broken)
		} else if length == c.end()+8 {
			cause = "the 8 extra bytes are not record markers of Fortran's, so " + cause
		}
		return layout, cmp.Or(checkNotForeign(file, path, false), c.checkNeedsNoHeader(file), fmt.Errorf("%w; %s", wrongLength, cause))
	}
	if err := c.checkNeedsNoHeader(file); err != nil {
		return layout, err
	}
	has := fmt.Sprint("it has Fortran's record markers round ", &layout)
	if layout.Length() != c.end() {
		return layout, fmt.Errorf("%s, but %d bytes are expected for %v; %s", has, c.end(), c, c.likelyCause(layout.Length()))
	}
	for _, e := range c {
		if e.isField && !e.suits(layout.RunAt(e.offset)) {
			return layout, fmt.Errorf("%s, and %v must be in one record, or in one for each z plane or each row", has, e.name)
		}
	}
	return layout, nil
}

// checkNotRecords refuses a file of records whose markers make up the raw length, as those
// of rows do for a size that is one point too long.
func (c contents) checkNotRecords(file io.ReaderAt) error {
	layout, _ := records.Scan(file, c.end())
	// Big-endian markers may be ordinary float32 values, such as a 2 at both ends of each row of 18.
	if len(layout.Runs) == 0 || layout.BigEndian && c[0].precision == 32 {
		return nil
	}
	return fmt.Errorf("it has Fortran's record markers round %v, but %d bytes are expected for %v; check the size and the precision", &layout, c.end(), c)
}

func (e entry) planeBytes() int64 { return arrayBytes(e.valueType, [3]int{e.size[0], e.size[1], 1}) }

// suits reports whether a field that starts in a run is in one record, or a record for each plane or row. Other
// records of the right total length are likely to be something else, such as each process's block, or two fields.
func (e entry) suits(r records.Run) bool {
	within := (e.offset - r.Start) % r.Length
	return within+e.length <= r.Length ||
		within == 0 && e.offset+e.length <= r.End() && (r.Length == e.planeBytes() || r.Length == e.planeBytes()/int64(e.size[1]))
}
