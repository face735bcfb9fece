"""Built-in tables to try covey on."""

import importlib.util
from pathlib import Path

_IRIS_COLUMNS = "sepal_length,sepal_width,petal_length,petal_width,species"


def write_iris(folder: Path) -> Path:
    """Write Anderson's irises from scikit-learn's file. Importing the package is too slow."""
    package = importlib.util.find_spec("sklearn")
    assert package is not None
    assert package.origin is not None
    source = Path(package.origin).parent / "datasets" / "data" / "iris.csv"
    about, *lines = source.read_text().split()
    species = about.split(",")[2:]
    rows = [line[:-1] + species[int(line[-1])] for line in lines]
    path = folder / "iris.csv"
    path.write_text("\n".join([_IRIS_COLUMNS, *rows, ""]))
    return path
