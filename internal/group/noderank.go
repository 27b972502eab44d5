package group

// RankInNode returns how many of the job's ranks precede the caller on its node,
// whichever groups they are in.
func (g *Group) RankInNode() int {
	nodes, count := g.self.job.node, 0
	for _, node := range nodes[:g.self.rank] {
		if node == nodes[g.self.rank] {
			count++
		}
	}
	return count
}
