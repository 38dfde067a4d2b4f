// The compile-time choices of a march kernel, which serves one small square window from registers.
// A thread owns a patch of `rows` by `columns` outputs and carries it along the depth. This header
// is public: a struct derived from MarchTile gives the device headers a window of your own.
#ifndef ORIEL_GRID_MARCH_TILE_H
#define ORIEL_GRID_MARCH_TILE_H

namespace oriel {

// Derive from this, and name the members that differ.
struct MarchTile {
    static constexpr int window = 3, stride = 1; // along H and W

    // The outputs of one plane that a thread owns.
    static constexpr int columns = 1, rows = 4;
    static constexpr int channels = 0; // of a channels-last tensor; 0 for channels first

    // The columns in one load. With more than one, `pad_before` along W must equal `pad`.
    static constexpr int pack = 1, pad = 0;

    // The window along D. A pooling kernel also takes 1 there.
    static constexpr int depth = 3;

    // A block first copies whole volumes to shared memory: for planes too small to load well.
    static constexpr bool staged = false;

    // Convolution with depth 1: carry one row down the image instead, so none is loaded twice.
    static constexpr bool down_rows = false;

    // The outputs along the march that a thread would like. Runs reread the inputs at their ends.
    // 0 is for kernels bound by arithmetic: the run that best fills `resident_blocks`.
    static constexpr int run = 16;

    // A block, and how many must fit in the registers of an NVIDIA multiprocessor (0: any number).
    static constexpr int threads = 128, resident_blocks = 0;
};

} // namespace oriel

#endif
