"""The array types that cross between layers. In JSON they are plain lists."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

_AS_LIST = PlainSerializer(np.ndarray.tolist, when_used="json")

Floats = Annotated[NDArray[np.float64], PlainValidator(lambda v: np.asarray(v, "f8")), _AS_LIST]
Counts = Annotated[NDArray[np.int64], PlainValidator(lambda v: np.asarray(v, "i8")), _AS_LIST]
Array = NDArray[Any]
