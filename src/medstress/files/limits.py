"""How large an input may be. Each limit is far above real use and is checked before the work."""

MEGABYTE = 1 << 20

#: Cases, replies and ratings, which become Python objects. Measured after unpacking.
RECORD_BYTES = 1024 * MEGABYTE
#: Tables for predictive models, which stay in columns. Measured after unpacking.
FRAME_BYTES = 4096 * MEGABYTE
#: Past `SMALL_BYTES`, an archive may unpack to this many times its own size.
UNPACK_RATIO = 200
SMALL_BYTES = 128 * MEGABYTE
CELL_CHARACTERS = 5_000_000
COLUMNS = 20_000
#: Rows times columns of a worksheet or a Parquet file.
CELLS = 500_000_000
JSON_DEPTH = 64
