//go:build !linux

package memory

func machineRoom(int) int { return maxBytes }

func processRoom() int { return maxBytes }

func adviseHugePages([]byte) {}
