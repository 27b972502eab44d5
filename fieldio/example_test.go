package fieldio_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fieldio"
)

// withField runs body on 4 ranks, with a temporary directory and an 8x6x4 field
// that holds i + 10j + 100k.
func withField(body func(dir string, u *decomp.Field[float64]) error) {
	dir, err := os.MkdirTemp("", "fieldio")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	err = comm.Run(4, func(c *comm.Comm) error {
		g, err := decomp.New(c, decomp.Config{Size: [3]int{8, 6, 4}})
		if err != nil {
			return err
		}
		defer g.Close()
		u, err := decomp.NewField[float64](g, decomp.X)
		if err != nil {
			return err
		}
		u.Fill(func(i, j, k int) float64 { return float64(i + 10*j + 100*k) })
		return body(dir, u)
	})
	if err != nil {
		fmt.Println(err)
	}
}

// A file does not depend on the pencil that wrote it.
func Example() {
	withField(func(dir string, u *decomp.Field[float64]) error {
		path := filepath.Join(dir, "u.npy")
		if err := fieldio.Write(path, u); err != nil {
			return err
		}
		v, err := decomp.NewField[complex128](u.Grid(), decomp.Z)
		if err != nil {
			return err
		}
		if err := fieldio.Read(v, path); err != nil {
			return err
		}
		if v.Box().Contains(1, 2, 3) {
			fmt.Println(v.At(1, 2, 3))
		}
		return nil
	})
	// Output: (321+0i)
}

// A restart file starts with a version, which is checked before the rest is read.
func ExampleWriteItems() {
	withField(func(dir string, u *decomp.Field[float64]) error {
		g, path := u.Grid(), filepath.Join(dir, "restart")
		version, time := int32(1), 2.5
		items := []fieldio.Item{fieldio.Scalar(&version), fieldio.Scalar(&time), fieldio.Field(u)}
		if err := fieldio.WriteItems(g, path, items...); err != nil {
			return err
		}

		version, time = 0, 0
		if err := fieldio.PeekItems(g, path, fieldio.Scalar(&version)); err != nil {
			return err
		}
		if version != 1 {
			return fmt.Errorf("%s has version %d", path, version)
		}
		err := fieldio.ReadItems(g, path, items...)
		if g.Comm().Rank() == 0 {
			fmt.Println("continuing from time", time)
		}
		return err
	})
	// Output: continuing from time 2.5
}

// One plane is saved as float32, and described for ParaView.
func ExampleWriteXDMF() {
	withField(func(dir string, u *decomp.Field[float64]) error {
		path := filepath.Join(dir, "u.f32")
		err := fieldio.WriteWith(path, u, fieldio.Config{Precision: 32, Part: fieldio.Plane(decomp.X, 4)})
		if err != nil || u.Grid().Comm().Rank() != 0 {
			return err
		}
		x, y, z := []float64{0.5}, []float64{-1, -0.8, -0.3, 0.3, 0.8, 1}, []float64{0, 1, 2, 3}
		snapshot := fieldio.Snapshot{Time: 2.5, Variables: []fieldio.Variable{{Name: "u", Path: path}}}
		fmt.Println(fieldio.WriteXDMF(filepath.Join(dir, "u.xdmf"), [3][]float64{x, y, z}, snapshot))
		return nil
	})
	// Output: <nil>
}

func ExampleGather() {
	withField(func(_ string, u *decomp.Field[float64]) error {
		if u.Grid().Comm().Rank() != 0 {
			return fieldio.Gather(nil, u, 0)
		}
		whole := make([]float64, 8*6*4)
		err := fieldio.Gather(whole, u, 0)
		fmt.Println(whole[len(whole)-3:])
		return err
	})
	// Output: [355 356 357]
}
