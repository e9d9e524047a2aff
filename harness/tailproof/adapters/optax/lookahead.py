"""optax's Lookahead takes two sets of parameters. A standalone program gets a copy of `holding_slow_parameters`."""

from typing import Any

import jax
import optax


def looks_ahead(state: Any) -> bool:
    def is_its_state(part: Any) -> bool:
        return isinstance(part, optax.LookaheadState)

    return any(map(is_its_state, jax.tree.leaves(state, is_leaf=is_its_state)))


def holding_slow_parameters(lookahead: Any) -> Any:
    """A transformation of the fast parameters alone, which keeps the slow ones in its state."""

    def init(params: Any) -> Any:
        return lookahead.init(optax.LookaheadParams.init_synced(params)), params

    def update(grads: Any, state: Any, params: Any, **loss: Any) -> tuple[Any, Any]:
        changes, inner = lookahead.update(grads, state[0], optax.LookaheadParams(params, state[1]), **loss)
        return changes.fast, (inner, optax.apply_updates(state[1], changes.slow))

    return optax.GradientTransformation(init, update)
