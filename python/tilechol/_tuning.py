"""The thresholds that trade one cost for another."""

# A batch of at least this many matrices, of at most this order, is "many small". tile takes a
# batch's products and adjoints one matrix at a time, so the framework's batched product is quicker.
MIN_SMALL_BATCH, MAX_SMALL_ORDER = 4, 512

# Up to this many infos are copied to the host to look for a failure. For more, a kernel that
# reduces them is quicker than the copy.
MAX_INFOS_TO_COPY = 256

# The steps of Hager's norm estimate. Each costs four triangular products, and it nearly always
# settles in two.
NORM_STEPS = 3

# install() takes a batch on a GPU from this many entries, where tile's gain outweighs a call
# through Python. A backward pass makes more such calls, and for many small matrices saves little.
MIN_ENTRIES, MIN_ENTRIES_WITH_GRADIENT, MIN_SMALL_ENTRIES_WITH_GRADIENT = 1024**2, 2048**2, 4096**2

# JAX's install() takes a batch on a GPU from this many entries. Compiled code has no such call.
MIN_JAX_ENTRIES = 256**2

# install() takes an array on the CPU from this order, where the gain outweighs the trip to a GPU.
MIN_ORDER_ON_CPU = 2048

# From this order, a factorization in double precision whose info is awaited anyway takes the waiting
# routine. That can use INT8, which outweighs leaving the framework's stream.
MIN_WAITING_ORDER = 8192

# A Gram matrix in double precision waits for the same reason, if its factor is this tall and wide.
MIN_WAITING_GRAM = 4096

# A product that the framework cannot add in place goes in this many pieces, each a temporary array.
PIECES_OF_A_PRODUCT = 32

# The order of a KernelMatrix's blocks. Larger ones take fewer calls, and more memory for whatever the
# kernel function keeps. A block on a GPU is a quarter of the matrix wide, within these limits.
SMALLEST_GPU_BLOCK, LARGEST_GPU_BLOCK, HOST_BLOCK = 1024, 4096, 512

# Points with more coordinates than this get smaller blocks, since many functions keep them all.
USUAL_DIMENSIONS = 8

# A triangle stays on its own GPU only if that leaves room for this many blocks.
SPARE_BLOCKS = 32

# Predictions take this many new points at a time: wider solves, or less memory.
PREDICTED_POINTS = 2048

# progress=True is silent for so long, and then prints at most this often.
SILENT_SECONDS, SECONDS_BETWEEN_REPORTS = 2.0, 0.2

# Up to this order ExactKernel forms the whole matrix, since three calls of a kernel cost more.
LARGEST_DENSE_KERNEL = 800

# tilechol.scipy looks for NaN in pieces of this many entries: fewer calls, or more cores at work.
SCANNED_ENTRIES = 2**21
