// Package halo fills a field's ghost cells, in place, from the ranks that own
// those points.
//
// A [Plan] is made once, by all ranks together, and then runs without allocating:
//
//	ghosts, err := halo.New(u, halo.Config{Periodic: [3]bool{true, false, true}})
//	err = ghosts.Do(u)          // blocking
//	req, err := ghosts.Start(u) // or compute the interior meanwhile
//	err = req.Wait()
//
// It works in any pencil and to any depth, even past a neighbour's block or
// several times round a periodic axis. Edges and corners are filled. Ghosts
// beyond the end of an axis that is not periodic are never written, so they can
// hold boundary conditions.
package halo
