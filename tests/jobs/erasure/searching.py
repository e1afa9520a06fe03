"""All that a lake's files and a database hold, unpacked, so that a search of it can fail."""

import re
import zlib

import pyarrow as pa
import pyarrow.parquet as pq


def in_files(folder):
    return b"\n".join(_unpacked(path) for path in folder.rglob("*") if path.is_file()).decode(
        "latin-1"
    )


def in_database(store):
    names = [name for (name,) in store.sql("SHOW TABLES")]
    return str([tuple(row) for name in names for row in store.sql(f"SELECT * FROM `{name}`")])


def in_blob(blob):
    """Every byte of its buffers, also those that no row points to."""
    [batch] = pa.ipc.open_stream(blob)
    arrays = (getattr(column, "dictionary", column) for column in batch.columns)
    return b"".join(bytes(buffer) for array in arrays for buffer in array.buffers() if buffer)


def _unpacked(path):
    raw = path.read_bytes()
    if path.suffix == ".parquet":
        rows = pq.ParquetFile(path).read().to_pylist()
        return raw + str(rows).encode() + b"".join(in_blob(r["blob"]) for r in rows if "blob" in r)
    if path.suffix == ".avro":
        # Blocks end in the file's marker, and begin with two numbers of varying length.
        blocks = raw.split(raw[-16:])[1:-1]
        packed = (re.sub(rb"\A(?:[\x80-\xff]*[\x00-\x7f]){2}", b"", block) for block in blocks)
        return raw + b"".join(zlib.decompress(each, -15) for each in packed)
    return raw
