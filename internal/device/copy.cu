// Copies a list of strided blocks. blockIdx.y chooses the block, and the threads
// of a row of the grid share its words. BLOCKS and UNROLL come from the caller.

struct Block {
	char *dst;
	long long dstRow, dstPlane;
	const char *src;
	long long srcRow, srcPlane;
	unsigned wordBytes, rowWords, rows, words;
};

struct List {
	Block blocks[BLOCKS];
};

struct alignas(16) Wide {
	unsigned part[4];
};

template <class Word>
__device__ __forceinline__ void copyWords(const Block b) {
	const unsigned tile = blockDim.x * UNROLL;
	for (unsigned first = blockIdx.x * tile + threadIdx.x; first < b.words; first += gridDim.x * tile) {
		// All loads come before any store, so that they are in flight together.
		Word value[UNROLL];
		char *to[UNROLL];
#pragma unroll
		for (int u = 0; u < UNROLL; u++) {
			const unsigned word = first + u * blockDim.x, line = word / b.rowWords, plane = line / b.rows;
			const long long x = (long long)(word - line * b.rowWords) * sizeof(Word), row = line - plane * b.rows;
			to[u] = b.dst + x + row * b.dstRow + plane * b.dstPlane;
			if (word < b.words) value[u] = *(const Word *)(b.src + x + row * b.srcRow + plane * b.srcPlane);
		}
#pragma unroll
		for (int u = 0; u < UNROLL; u++)
			if (first + u * blockDim.x < b.words) *(Word *)to[u] = value[u];
	}
}

extern "C" __global__ void copyBlocks(const List list) {
	const Block b = list.blocks[blockIdx.y];
	switch (b.wordBytes) {
	case 16: return copyWords<Wide>(b);
	case 8: return copyWords<unsigned long long>(b);
	case 4: return copyWords<unsigned>(b);
	default: return copyWords<char>(b);
	}
}
