"""The training curve, as a picture and as numbers."""

import io

from matplotlib.figure import Figure
from pydantic import JsonValue

from nerle.training.checkpoint import Position

CURVE = "curve.png"


def draw_curve(position: Position, score_name: str) -> bytes:
    figure = Figure(figsize=(8, 3), layout="constrained")
    loss_axes, score_axes = figure.subplots(1, 2)
    epochs = [point.epoch for point in position.history]
    loss_axes.plot(epochs, [point.loss for point in position.history], marker=".", color="tab:gray")
    loss_axes.set(xlabel="epoch", ylabel="training loss")
    score_axes.plot(epochs, [point.score for point in position.history], marker=".")
    best = position.history[position.best]
    score_axes.plot(best.epoch, best.score, "o", color="tab:red", label=f"kept: {best.score:.2f}")
    score_axes.set(xlabel="epoch", ylabel=score_name)
    score_axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()


def curve_points(position: Position) -> list[JsonValue]:
    return [{name: round(value, 4) for name, value in point} for point in position.history]
