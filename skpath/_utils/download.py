"""Download files once, and verify their checksums on every use."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path


def fetch_files(
    checksums: Mapping[str, str], cache_dir: str | PathLike[str] | None, advice: str
) -> list[Path]:
    """Return the cached path of each URL in `checksums`, which maps URLs to their SHA-256.

    A missing or corrupt file is downloaded. On failure, raise `OSError` with `advice` and the URLs.
    """
    import pooch

    directory = pooch.os_cache("skpath") if cache_dir is None else cache_dir
    paths = []
    for url, sha256 in checksums.items():
        name = url.rpartition("/")[2]
        try:
            paths.append(Path(pooch.retrieve(url, f"sha256:{sha256}", fname=name, path=directory)))
        except (OSError, ValueError) as error:
            urls = "".join(f"\n  {source_url}" for source_url in checksums)
            raise OSError(f"Could not fetch {name}: {error}\n{advice}:{urls}") from error
    return paths
