"""Each algorithm as a NumPy generator for one run. A function's name is its algorithm's, with _ for -."""

import math
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
Steps: TypeAlias = Iterator[Array]
Rate: TypeAlias = Callable[[int], float]
Betas: TypeAlias = tuple[float, float]
Sizes: TypeAlias = tuple[int, int, int]


def _lerp(start: Array, end: Array, weight: float) -> Array:
    return start + weight * (end - start)


def _length(v: Array) -> Any:
    return np.sqrt(np.vdot(v, v))


def _unit(v: Array) -> Array:
    length = _length(v)
    return v * (1 / length) if length > 0 else v


def _clipped(v: Array, limit: float) -> Array:
    length = _length(v)
    return v / length * limit if length > limit else v


class _Moments:
    """Adam's two moments, and their bias corrections from running products."""

    def __init__(self, betas: Betas) -> None:
        self.betas, self.powers = betas, np.ones(2)
        self.mean: Array = 0.0
        self.square: Array = 0.0

    def add(self, g: Array) -> tuple[float, float]:
        """Return the mean's correction, and the root of the square's."""
        self.mean, self.square = _lerp(self.mean, g, 1 - self.betas[0]), _lerp(self.square, g * g, 1 - self.betas[1])
        self.powers *= self.betas
        return 1 - self.powers[0], math.sqrt(1 - self.powers[1])

    def direction(self, g: Array, eps: float) -> Array:
        first, second = self.add(g)
        return second / first * self.mean / (np.sqrt(self.square) + eps * second)


def sgd(oracle: Any, x: Array, *, step: Rate) -> Steps:
    for t in count(1):
        x = oracle.project(step(t) * (x / step(t) - oracle.gradient(x)))
        yield x


def clip_sgd(oracle: Any, x: Array, *, step: Rate, threshold: Rate) -> Steps:
    for t in count(1):
        g = oracle.gradient(x)
        x = oracle.project(x - step(t) / max(1, _length(g) / threshold(t)) * g)
        yield x


def clip_sgdm(oracle: Any, x: Array, *, step: Rate, threshold: Rate, momentum: float, weight_decay: float) -> Steps:
    """The velocity is kept as an average."""
    mean = np.zeros_like(x)
    for t in count(1):
        mean = _lerp(mean, _clipped(oracle.gradient(x), threshold(t)) + weight_decay * x, 1 - momentum)
        x = oracle.project(x - step(t) / (1 - momentum) * mean)
        yield x


def sgdm(oracle: Any, x: Array, *, step: Rate, momentum: float, weight_decay: float) -> Steps:
    """The velocity is kept in the units of x."""
    move = np.zeros_like(x)
    for t in count(1):
        move *= momentum * step(t) / step(max(t - 1, 1))
        move -= step(t) * oracle.gradient(x) + step(t) * weight_decay * x
        x = oracle.project(x + move)
        yield x


def nesterov(oracle: Any, x: Array, *, step: Rate, momentum: float, weight_decay: float) -> Steps:
    velocity = np.zeros_like(x)
    for t in count(1):
        g = oracle.gradient(x) + weight_decay * x
        x = oracle.project(x - step(t) * momentum**2 * velocity - step(t) * (1 + momentum) * g)
        velocity = momentum * velocity + g
        yield x


def adam(oracle: Any, x: Array, *, step: Rate, betas: Betas, eps: float, weight_decay: float) -> Steps:
    moments = _Moments(betas)
    for t in count(1):
        x = oracle.project(x - step(t) * moments.direction(oracle.gradient(x) + weight_decay * x, eps))
        yield x


def clip_adamw(
    oracle: Any, x: Array, *, step: Rate, threshold: Rate, betas: Betas, eps: float, weight_decay: float
) -> Steps:
    moments = _Moments(betas)
    for t in count(1):
        direction = moments.direction(_clipped(oracle.gradient(x), threshold(t)), eps)
        x = oracle.project((1 - step(t) * weight_decay) * x - step(t) * direction)
        yield x


def adamw(oracle: Any, x: Array, *, step: Rate, betas: Betas, eps: float, weight_decay: float) -> Steps:
    """The moments are kept with their bias corrected."""
    mean = square = np.zeros_like(x)
    for t in count(1):
        g = oracle.gradient(x)
        mean = _lerp(mean, g, (1 - betas[0]) / (1 - betas[0] ** t))
        square = _lerp(square, g * g, (1 - betas[1]) / (1 - betas[1] ** t))
        x = oracle.project((1 - step(t) * weight_decay) * x - step(t) * mean / (np.sqrt(square) + eps))
        yield x


def fema(oracle: Any, x: Array, *, step: Rate, betas: Betas, beta3: float, eps: float) -> Steps:
    moments, peak = _Moments(betas), np.zeros_like(x)
    for t in count(1):
        moments.add(oracle.gradient(x))
        peak += (1 - beta3) * np.maximum(moments.square - peak, 0)
        x = oracle.project(x - step(t) / (np.sqrt(peak) + eps) * moments.mean)
        yield x


def amsgrad(oracle: Any, x: Array, *, step: Rate, betas: Betas, eps: float) -> Steps:
    return fema(oracle, x, step=step, betas=betas, beta3=0.0, eps=eps)


def adamax(oracle: Any, x: Array, *, step: Rate, betas: Betas, eps: float, weight_decay: float) -> Steps:
    moments, peak = _Moments(betas), np.zeros_like(x)
    for t in count(1):
        g = oracle.gradient(x) + weight_decay * x
        first, _ = moments.add(g)
        peak = np.maximum(betas[1] * peak - eps, np.abs(g)) + eps
        x = oracle.project(x - step(t) / (first * peak) * moments.mean)
        yield x


def nadam(oracle: Any, x: Array, *, step: Rate, betas: Betas, eps: float, weight_decay: float) -> Steps:
    moments, beta = _Moments(betas), betas[0]
    for t in count(1):
        g = oracle.gradient(x) + weight_decay * x
        first, second = moments.add(g)
        rates = step(t) * second / (np.sqrt(moments.square) + eps * second)
        x = oracle.project(x - (1 - beta) / first * rates * g - beta / (1 - beta + beta * first) * rates * moments.mean)
        yield x


def radam(oracle: Any, x: Array, *, step: Rate, betas: Betas, eps: float, weight_decay: float) -> Steps:
    moments, limit = _Moments(betas), (1 + betas[1]) / (1 - betas[1])
    for t in count(1):
        direction = moments.direction(oracle.gradient(x) + weight_decay * x, eps)
        length = limit + 2 * t - 2 * t / (1 - moments.powers[1])
        if length > 4:
            direction *= math.sqrt((length - 4) / (limit - 4) * (length - 2) / (limit - 2) * limit / length)
        else:
            direction = moments.mean / (1 - moments.powers[0])
        x = oracle.project(x - step(t) * direction)
        yield x


def lamb(oracle: Any, x: Array, *, step: Rate, betas: Betas, eps: float, weight_decay: float) -> Steps:
    moments = _Moments(betas)
    for t in count(1):
        moved, update = [], moments.direction(oracle.gradient(x), eps) + weight_decay * x
        for w, u in zip(oracle.split(x), oracle.split(update), strict=True):
            size, length = _length(w), _length(u)
            moved.append(w - step(t) * (size / length if size and length else 1) * u)
        x = oracle.project(oracle.join(moved))
        yield x


def schedule_free_adamw(oracle: Any, x: Array, *, step: Rate, betas: Betas, eps: float, weight_decay: float) -> Steps:
    moments, z, weights = _Moments(betas), x, 0.0
    for t in count(1):
        y = _lerp(z, x, betas[0])
        g = oracle.gradient(y)
        _, second = moments.add(g)
        z = z - step(t) * weight_decay * y - step(t) * second * g / (np.sqrt(moments.square) + eps * second)
        weights += step(t) ** 2
        x = _lerp(x, z, step(t) ** 2 / weights)
        yield x


def adagrad(oracle: Any, x: Array, *, step: Rate, eps: float, weight_decay: float) -> Steps:
    squares = np.zeros_like(x)
    for t in count(1):
        g = oracle.gradient(x) + weight_decay * x
        squares += g * g
        x = oracle.project(x - step(t) / (np.sqrt(squares) + eps) * g)
        yield x


def adagrad_norm(oracle: Any, x: Array, *, step: Rate, eps: float) -> Steps:
    squares = eps**2
    for t in count(1):
        g = oracle.gradient(x)
        squares += g @ g
        x = oracle.project(x - step(t) * squares**-0.5 * g)
        yield x


def rmsprop(oracle: Any, x: Array, *, step: Rate, smoothing: float, eps: float, weight_decay: float) -> Steps:
    square = np.zeros_like(x)
    for t in count(1):
        g = oracle.gradient(x) + weight_decay * x
        square = _lerp(square, g * g, 1 - smoothing)
        x = oracle.project(x - step(t) / (np.sqrt(square) + eps) * g)
        yield x


def adadelta(oracle: Any, x: Array, *, step: Rate, smoothing: float, eps: float, weight_decay: float) -> Steps:
    gradients = updates = np.zeros_like(x)
    for t in count(1):
        g = oracle.gradient(x) + weight_decay * x
        gradients = _lerp(gradients, g * g, 1 - smoothing)
        update = np.sqrt((updates + eps) / (gradients + eps)) * g
        updates = _lerp(updates, update * update, 1 - smoothing)
        x = oracle.project(x - step(t) * update)
        yield x


def adafactor(oracle: Any, x: Array, *, step: Rate, weight_decay: float) -> Steps:
    """With the paper's sums over rows and columns, and not their means."""
    rows: list[Array] = [0.0] * len(oracle.shapes)
    columns = rows.copy()
    for t in count(1):
        moved, weight = [], math.exp(-0.8 * math.log(t))
        for i, (w, g) in enumerate(zip(oracle.split(x), oracle.split(oracle.gradient(x)), strict=True)):
            square = g * g + 1e-30
            if w.ndim > 1:
                rows[i] = _lerp(rows[i], square.sum(-1, keepdims=True), weight)
                columns[i] = _lerp(columns[i], square.sum(-2, keepdims=True), weight)
                square = rows[i] * columns[i] / rows[i].sum(-2, keepdims=True)
            else:
                square = rows[i] = _lerp(rows[i], square, weight)
            update = _clipped(g * square**-0.5, math.sqrt(w.size))
            moved.append((1 - step(t) * weight_decay) * w - step(t) * max(1e-3, np.mean(w * w) ** 0.5) * update)
        x = oracle.project(oracle.join(moved))
        yield x


def lion(oracle: Any, x: Array, *, step: Rate, betas: Betas, weight_decay: float) -> Steps:
    mean = np.zeros_like(x)
    for t in count(1):
        g = oracle.gradient(x)
        x = oracle.project((1 - step(t) * weight_decay) * x - step(t) * np.sign(_lerp(g, mean, betas[0])))
        mean = _lerp(mean, g, 1 - betas[1])
        yield x


def signum(oracle: Any, x: Array, *, step: Rate, momentum: float, weight_decay: float) -> Steps:
    """A sum has the sign of an average."""
    total = np.zeros_like(x)
    for t in count(1):
        total = momentum * total + oracle.gradient(x)
        x = oracle.project((1 - step(t) * weight_decay) * x - step(t) * np.sign(total))
        yield x


def muon(oracle: Any, x: Array, *, step: Rate, momentum: float, weight_decay: float) -> Steps:
    """Horner's rule for the polynomial, and no transposing of a tall matrix."""
    mean = np.zeros_like(x)
    for t in count(1):
        g, directions = oracle.gradient(x), []
        mean = _lerp(mean, g, 1 - momentum)
        for ahead in oracle.split(_lerp(g, mean, momentum)):
            u = ahead.reshape(len(ahead) if ahead.ndim > 1 else 1, -1) * (1 / (_length(ahead) + 1e-7))
            for _ in range(5):
                gram = u @ u.T
                u = 3.4445 * u + gram @ (2.0315 * gram @ u - 4.775 * u)
            directions.append(u.reshape(ahead.shape) * math.sqrt(max(u.shape) / u.shape[1]))
        x = oracle.project((1 - step(t) * weight_decay) * x - step(t) * oracle.join(directions))
        yield x


def nsgd(oracle: Any, x: Array, *, step: Rate, batch_size: int) -> Steps:
    for t in count(1):
        x = oracle.project(x - step(t) * _unit(oracle.gradient(x, oracle.draw(batch_size))))
        yield x


def nsgd_m(oracle: Any, x: Array, *, step: Rate, momentum: float) -> Steps:
    estimate = np.zeros_like(x)
    for t in count(1):
        estimate = _lerp(estimate, oracle.gradient(x), 1 - momentum if t > 1 else 1)
        x = oracle.project(x - step(t) * _unit(estimate))
        yield x


def nsgd_vr(oracle: Any, x: Array, *, step: Rate, momentum: float) -> Steps:
    estimate = before = x
    for t in count(1):
        sample = oracle.draw(1)
        g = oracle.gradient(x, sample)
        estimate = _lerp(g, estimate + (g - oracle.gradient(before, sample)), momentum) if t > 1 else g
        before, x = x, oracle.project(x - step(t) * _unit(estimate))
        yield x


def _model_step(oracle: Any, model: str, x: Array, center: Array, step: float) -> Array:
    """The closed form with a squared norm. The oracle solves a step that the constraint changes."""
    sample = oracle.draw(1)
    if model != "subgradient" and math.isfinite(oracle.domain.radius):
        return oracle.model_step(model, x, center, step, sample)
    g = oracle.gradient(x, sample)
    if model != "subgradient" and g @ g > 0:
        root = (oracle.value(x, sample) + g @ (center - x)) / (g @ g)
        step = np.clip(root, 0 if model == "truncated" else -step, step)
    return oracle.project(center - step * g)


def smod(oracle: Any, x: Array, *, step: Rate, model: str, growth: float) -> Steps:
    for t in count(1):
        x = _model_step(oracle, model, x, x, 1 / (1 / step(t) + growth / step(t) * _length(x)))
        yield x


def m_smod(oracle: Any, x: Array, *, step: Rate, momentum: float, model: str) -> Steps:
    before = x
    for t in count(1):
        before, x = x, _model_step(oracle, model, x, (1 + momentum) * x - momentum * before, step(t))
        yield x


def scgd(oracle: Any, x: Array, *, step: Rate, averaging: Rate) -> Steps:
    y = np.zeros(oracle.inner_dimension)
    for t in count(1):
        sample = oracle.draw(1)
        y = _lerp(y, oracle.inner(x, sample), averaging(t))
        x = x - step(t) * oracle.outer_gradient(y, oracle.draw(1)) @ oracle.jacobian(x, sample)
        yield x


def asc_pg(oracle: Any, x: Array, *, step: Rate, averaging: Rate) -> Steps:
    """The point ahead is the paper's extrapolation of two iterates."""
    y = np.zeros(oracle.inner_dimension)
    for t in count(1):
        jacobian = oracle.jacobian(x, oracle.draw(1))
        before, x = x, x - step(t) * oracle.outer_gradient(y, oracle.draw(1)) @ jacobian
        ahead = (1 - 1 / averaging(t)) * before + x / averaging(t)
        y = _lerp(y, oracle.inner(ahead, oracle.draw(1)), averaging(t))
        yield x


def scsc(oracle: Any, x: Array, *, step: Rate, averaging: Rate) -> Steps:
    y = before = x
    for t in count(1):
        sample = oracle.draw(1)
        inner = oracle.inner(x, sample)
        y = _lerp(y + inner - oracle.inner(before, sample), inner, averaging(t)) if t > 1 else inner
        before, x = x, x - step(t) * oracle.outer_gradient(y, oracle.draw(1)) @ oracle.jacobian(x, sample)
        yield x


def nasa(oracle: Any, x: Array, *, step: Rate, averaging: Rate, gradient_averaging: Rate) -> Steps:
    z, u = np.zeros_like(x), np.zeros(oracle.inner_dimension)
    for t in count(1):
        x, sample = x - step(t) * z, oracle.draw(1)
        z = _lerp(z, oracle.outer_gradient(u, oracle.draw(1)) @ oracle.jacobian(x, sample), gradient_averaging(t))
        u = _lerp(u, oracle.inner(x, sample), averaging(t))
        yield x


class _Tracked:
    """The SPIDER estimate of one of the oracle's answers. The new answer is added before the old one is taken away."""

    def __init__(self, answer: Callable[[Array, Any], Array]) -> None:
        self.answer = answer
        self.point: Array = None
        self.estimate: Array = None

    def at(self, point: Array, sample: Any, *, anew: bool) -> Array:
        latest = self.answer(point, sample)
        self.estimate = latest if anew else self.estimate + latest - self.answer(self.point, sample)
        self.point = point
        return self.estimate


def _spider_gradients(oracle: Any, batch_size: int, correction_size: int, epoch: int) -> Callable[[Array, int], Array]:
    inner, jacobian = _Tracked(oracle.inner), _Tracked(oracle.jacobian)

    def gradient(x: Array, t: int) -> Array:
        anew = (t - 1) % epoch == 0
        sample, other = (oracle.draw(batch_size if anew else correction_size) for _ in range(2))
        return oracle.outer_gradient(inner.at(x, sample, anew=anew), other) @ jacobian.at(x, sample, anew=anew)

    return gradient


def civr(oracle: Any, x: Array, *, step: Rate, batch_size: int, correction_size: int, epoch: int) -> Steps:
    gradient = _spider_gradients(oracle, batch_size, correction_size, epoch)
    for t in count(1):
        x = x - step(t) * gradient(x, t)
        yield x


def mvrc(
    oracle: Any,
    x: Array,
    *,
    step: Rate,
    momentum: float,
    step_ratio: float,
    batch_size: int,
    correction_size: int,
    epoch: int,
) -> Steps:
    gradient, y = _spider_gradients(oracle, batch_size, correction_size, epoch), x
    for t in count(1):
        z = _lerp(y, x, momentum)
        direction = gradient(z, t)
        x, y = x - step(t) * direction, z - step_ratio * step(t) * direction
        yield x


def nscg_s(
    oracle: Any, x: Array, *, step: Rate, batch: Sizes, correction_batch: Sizes, epoch: int, radius: float
) -> Steps:
    inner, jacobian, outer = map(_Tracked, (oracle.inner, oracle.jacobian, oracle.outer_gradient))
    for t in count(1):
        anew = (t - 1) % epoch == 0
        samples = [oracle.draw(size) for size in (batch if anew else correction_batch)]
        jacobian.estimate = _clipped(jacobian.at(x, samples[1], anew=anew), math.inf if anew else radius)
        gradient = outer.at(inner.at(x, samples[0], anew=anew), samples[2], anew=anew) @ jacobian.estimate
        x = x - step(t) * _unit(gradient)
        yield x


def nscg_m(oracle: Any, x: Array, *, step: Rate, batch: Sizes) -> Steps:
    return nscg_s(oracle, x, step=step, batch=batch, correction_batch=batch, epoch=1, radius=math.inf)
