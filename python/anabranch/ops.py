"""Every op under its own name, with inputs in order or by name, and attributes by name.

>>> ops.MatMul(a, b, transpose_b=True)
>>> values, indices = ops.TopKV2(scores, k=3)
"""

import typing
from collections.abc import Callable

from anabranch._errors import NotFoundError
from anabranch._op_def import op_def
from anabranch._tensor import run


# Importing Any by its name would hide the op of that name.
def __getattr__(name: str) -> Callable[..., typing.Any]:
    try:
        definition = op_def(name)
    except NotFoundError as error:
        raise AttributeError(str(error)) from None
    is_single = len(definition.outputs) == 1 and not definition.outputs[0].list_attr

    def op(*inputs: object, **attrs: object) -> typing.Any:
        outputs = run(name, *inputs, **attrs)
        return outputs[0] if is_single else outputs

    op.__name__ = op.__qualname__ = name
    takes, gives = (
        ", ".join(each.name for each in side) for side in (definition.inputs, definition.outputs)
    )
    op.__doc__ = f"{name}({takes}) -> ({gives})"
    return op
