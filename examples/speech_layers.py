"""Measure each layer of a speech model: its intrinsic dimension, and how well it separates the phones.

This needs the extra "models". The gallery uses the speaker slt of CMU ARCTIC (Carnegie Mellon University),
with audio from the GitHub repository andabi/deep-voice-conversion and automatic phone labels from
shamidreza/HTS-demo_CMU-ARCTIC-SLT-Formant.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

from sdpca.speech import read_corpus, study_layers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", help="A folder of speech with phone labels.")
parser.add_argument("--model", default="facebook/wav2vec2-base-960h")
parser.add_argument("--minutes", type=float, default=2)
parser.add_argument("--output", default="speech_layers.png")
options = parser.parse_args()

study = study_layers(read_corpus(options.corpus), options.model, max_minutes=options.minutes)


def measures(record):
    """The dimension, and the accuracy of 10 neighbours from other utterances, each with its limits."""
    accuracy = record.accuracy["utterance"].by_k[10]
    return (record.dimension.dimension, *record.dimension.range), (accuracy.value, *accuracy.interval)


layers = np.array([measures(record) for record in study.layers.values()])
mfcc = np.array(measures(study.references["mfcc"]))
for name, (dimension, accuracy) in zip(["MFCC", *study.layers], [mfcc, *layers], strict=True):
    print(f"{name:>4}: dimension {dimension[0]:4.1f}, {accuracy[0]:.0%} of phones right")

figure = Figure(figsize=(9, 3.5), layout="constrained")
titles = "Intrinsic dimension", "Share of frames given the right phone"
for column, axes in enumerate(figure.subplots(1, 2)):
    value, low, high = layers[:, column].T
    axes.plot(list(study.layers), value, "o-", label=options.model.split("/")[-1])
    axes.fill_between(list(study.layers), low, high, alpha=0.2)
    axes.axhline(mfcc[column, 0], color="0.3", linestyle="--", label="MFCC")
    axes.set(title=titles[column], xlabel="Layer", xticks=list(study.layers))
figure.axes[0].set_yscale("log", base=2)
figure.axes[0].yaxis.set_major_formatter("{x:g}")
axes.legend(frameon=False)
figure.savefig(options.output)
