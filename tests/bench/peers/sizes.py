"""What the presets bench_dense and bench_moe have in common, and where they differ."""
BYTES = 256
WIDTH = 256
HEADS = 4
HEAD_WIDTH = WIDTH // HEADS
DEPTH = 4
EXAMPLES = 16
LENGTH = 128

DENSE_D_FF = 1024
EXPERTS = 16
EXPERT_D_FF = 256
EXPERTS_PER_TOKEN = 2
