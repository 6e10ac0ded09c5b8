"""CBF-IDS in Keras, on nidsline's encoded rows. Prints the seconds of the work alone, after a warm-up.

python keras_cbf_ids.py ENCODED_FOLDER HEIGHT WIDTH train
python keras_cbf_ids.py ENCODED_FOLDER HEIGHT WIDTH score ROWS BATCH
"""

import sys
import time
from pathlib import Path

import keras
import numpy as np
from keras import layers

BATCH = 32

folder, height, width, task = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
classes = int(np.load(Path(folder, "train/y.npy")).max()) + 1


def read(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.load(folder / "x.npy"), np.load(folder / "y.npy")
    images = np.pad(x, ((0, 0), (0, height * width - x.shape[1]))).reshape(-1, height, width, 1)
    return images, np.eye(classes, dtype=np.float32)[y]


model = keras.Sequential(
    [
        keras.Input((height, width, 1)),
        *(layers.Conv2D(kernels, 2, activation="relu") for kernels in (64, 128, 256)),
        layers.MaxPool2D(2, padding="same"),
        layers.BatchNormalization(),
        layers.Reshape((-1, 256)),
        layers.Bidirectional(layers.LSTM(64)),
        layers.Dropout(0.5),
        layers.Dense(classes, activation="softmax"),
    ]
)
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
    rows, batch = map(int, sys.argv[5:])
    x = x[np.arange(rows) % len(x)]
    model.predict(x[: 2 * batch + rows % batch], batch, verbose=0)
    start = time.perf_counter()
    model.predict(x, batch, verbose=0)
    print(time.perf_counter() - start)
