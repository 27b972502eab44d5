package comm_test

import (
	"fmt"

	"github.com/pencilfft/pencil/comm"
)

func Example() {
	err := comm.Run(4, func(c *comm.Comm) error {
		sum := []float64{float64(c.Rank() + 1)}
		if err := comm.Allreduce(c, sum, sum, comm.Sum); err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Println(c.Size(), "ranks make", sum[0])
		}
		return nil
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: 4 ranks make 10
}

func ExampleSendrecv() {
	err := comm.Run(3, func(c *comm.Comm) error {
		left, right := (c.Rank()+c.Size()-1)%c.Size(), (c.Rank()+1)%c.Size()
		got := make([]int, 1)
		status, err := comm.Sendrecv(c, got, left, 0, []int{10 * c.Rank()}, right, 0)
		if c.Rank() == 0 {
			fmt.Println(got, "from rank", status.Source)
		}
		return err
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: [20] from rank 2
}

func ExampleGatherv() {
	err := comm.Run(3, func(c *comm.Comm) error {
		word := []byte([]string{"pen", "", "cil"}[c.Rank()])
		whole := make([]byte, 6)
		err := comm.Gatherv(c, whole, comm.Blocks{Counts: []int{3, 0, 3}}, word, 0)
		if c.Rank() == 0 {
			fmt.Println(string(whole))
		}
		return err
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: pencil
}

func ExampleComm_SplitByNode() {
	err := comm.RunWith(comm.Config{Ranks: 6, Nodes: 2}, func(c *comm.Comm) error {
		node, err := c.SplitByNode()
		if err != nil {
			return err
		}
		defer node.Close()
		if c.Rank() == 4 {
			fmt.Println("rank", node.Rank(), "of", node.Size(), "on node", c.Node())
		}
		return nil
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: rank 1 of 3 on node 1
}

func ExampleWindow() {
	err := comm.Run(4, func(c *comm.Comm) error {
		w, err := comm.AllocateWindow[int](c, c.Size())
		if err != nil {
			return err
		}
		defer w.Close()
		if err := w.Fence(); err != nil {
			return err
		}
		if err := w.Put([]int{c.Rank() * c.Rank()}, 0, c.Rank()); err != nil {
			return err
		}
		if err := w.Fence(); err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Println(w.Local())
		}
		return nil
	})
	if err != nil {
		comm.Fatal(err)
	}
	// Output: [0 1 4 9]
}
