"""CBF-IDS in Keras, on nidsline's encoded rows. It prints the seconds of a second epoch, or of scoring again.

The options are the speed settings that Keras's documentation advises.
"""

import argparse
import time
from pathlib import Path

import keras
import numpy as np
from keras import layers

TRAINING_BATCH, SCORING_BATCH = 32, 256  # nidsline's

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("encoded", type=Path)
parser.add_argument("grid", type=int, nargs=2)
parser.add_argument("--score", type=int, metavar="ROWS", help="instead of training")
parser.add_argument("--steps-per-execution", type=int, default=1)
parser.add_argument("--jit-compile", action="store_true")
parser.add_argument("--mixed-bfloat16", action="store_true")
parser.add_argument("--unroll", action="store_true")
options = parser.parse_args()
height, width = options.grid
classes = int(np.load(options.encoded / "train/y.npy").max()) + 1


def read(part: str) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.load(options.encoded / part / "x.npy"), np.load(options.encoded / part / "y.npy")
    images = np.pad(x, ((0, 0), (0, height * width - x.shape[1]))).reshape(-1, height, width, 1)
    return images, np.eye(classes, dtype=np.float32)[y]


keras.config.set_dtype_policy("mixed_bfloat16" if options.mixed_bfloat16 else "float32")
model = keras.Sequential(
    [
        keras.Input((height, width, 1)),
        *(layers.Conv2D(kernels, 2, activation="relu") for kernels in (64, 128, 256)),
        layers.MaxPool2D(2, padding="same"),
        layers.BatchNormalization(),
        layers.Reshape((-1, 256)),
        layers.Bidirectional(layers.LSTM(64, unroll=options.unroll)),
        layers.Dropout(0.5),
        layers.Dense(classes, activation="softmax", dtype="float32"),
    ]
)
model.compile(
    "adam",
    keras.losses.CategoricalFocalCrossentropy(),
    steps_per_execution=options.steps_per_execution,
    jit_compile=options.jit_compile,
)
x, y = read("train")
ends: list[float] = []
if options.score:
    x = x[np.arange(options.score) % len(x)]
    for _ in range(2):
        model.predict(x, SCORING_BATCH, verbose=0)
        ends.append(time.perf_counter())
else:
    model.fit(
        x,
        y,
        TRAINING_BATCH,
        epochs=2,
        verbose=0,
        callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))],
        validation_data=read("validation"),
        validation_batch_size=SCORING_BATCH,
    )
print(ends[1] - ends[0])
