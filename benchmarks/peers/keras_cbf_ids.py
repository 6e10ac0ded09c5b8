"""CBF-IDS in Keras, on nidsline's encoded rows. Prints the seconds of the work alone, after a warm-up.

python keras_cbf_ids.py train ENCODED_FOLDER
python keras_cbf_ids.py score ENCODED_FOLDER ROWS BATCH
"""

import sys
import time
from pathlib import Path

import keras
import numpy as np
from keras import layers

SIDE, CLASSES, BATCH = 11, 5, 32


def read(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.load(folder / "x.npy"), np.load(folder / "y.npy")
    images = np.pad(x, ((0, 0), (0, SIDE * SIDE - x.shape[1]))).reshape(-1, SIDE, SIDE, 1)
    return images, np.eye(CLASSES, dtype=np.float32)[y]


model = keras.Sequential(
    [
        keras.Input((SIDE, SIDE, 1)),
        *(layers.Conv2D(kernels, 2, activation="relu") for kernels in (64, 128, 256)),
        layers.MaxPool2D(2),
        layers.BatchNormalization(),
        layers.Reshape((-1, 256)),
        layers.Bidirectional(layers.LSTM(64)),
        layers.Dropout(0.5),
        layers.Dense(CLASSES, activation="softmax"),
    ]
)
task, folder, *numbers = sys.argv[1:]
x, y = read(Path(folder, "train"))
if task == "train":
    model.compile("adam", keras.losses.CategoricalFocalCrossentropy())
    held_x, held_y = read(Path(folder, "validation"))
    epoch = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: stamps.append(time.perf_counter())
    )
    stamps: list[float] = []
    model.fit(
        x, y, BATCH, verbose=0, callbacks=[epoch], validation_data=(held_x, held_y), validation_batch_size=256
    )
    print((stamps[-2] - stamps[2]) * len(stamps) / (len(stamps) - 4))  # without the steps that compile
else:
    rows, batch = map(int, numbers)
    x = x[np.arange(rows) % len(x)]
    model.predict(x[: 2 * batch + rows % batch], batch, verbose=0)
    start = time.perf_counter()
    model.predict(x, batch, verbose=0)
    print(time.perf_counter() - start)
